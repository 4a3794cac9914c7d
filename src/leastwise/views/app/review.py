"""A pay review as the app's screen. Like the workbook, it names people."""

from __future__ import annotations

from typing import Any

import numpy as np

from leastwise.analysis.pay.review import Review
from leastwise.views.app.answer import SuspectButton
from leastwise.views.charts import Chart, name_axis, number_axis
from leastwise.views.pay import report, text, wording

_MOST_BANDS, _MOST_SUSPECTS = 14, 15


def parts(review: Review) -> dict[str, Any]:
    column, id = wording.pay_column(review), review.roles.id
    suspects = [
        SuspectButton(
            one.id if id or not one.id.isdecimal() else f"line {one.id}",
            f"{id or 'Line'} {one.id}",
            f"Paid {wording.money(column, one.pay)}, {wording.how_far(one)}.",
        )
        for one in review.typing_errors[:_MOST_SUSPECTS]
    ]
    return {
        "headcount": wording.headcount(review),
        "tiles": report.tiles(review, review.gap),
        "typing_errors": wording.typing_errors(review, with_gap=True, digits=2) if suspects else "",
        "suspects": suspects,
        "sections": text.findings(review),
        "bands": _bands(review) if review.bands else None,
    }


def _bands(review: Review) -> Chart:
    bands, pay = review.bands[:_MOST_BANDS], wording.pay_name(review.roles)
    lower, middle, upper = np.array([(band.p25, band.p50, band.p75) for band in bands]).T
    x = number_axis(pay, lower, upper, like=wording.pay_column(review))
    y = name_axis(str(review.roles.grade), [band.grade for band in bands])
    first = f": the first {_MOST_BANDS}" if len(review.bands) > _MOST_BANDS else ""
    chart = Chart(f"Pay by grade{first}", f"The middle half of each grade's {pay}", x, y)
    chart.bars("range-bar", lower, upper, np.arange(len(bands)))
    chart.dots("estimate point", middle, np.arange(len(bands)))
    chart.key = {"estimate point": "Median", "range": "The middle half"}
    return chart
