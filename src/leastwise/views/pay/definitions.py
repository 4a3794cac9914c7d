"""What each figure means, for the workbook and the report."""

from leastwise.analysis.pay.gaps import THRESHOLD_PERCENT
from leastwise.analysis.pay.model import FEWEST_PEERS, TYPING_FACTOR
from leastwise.analysis.pay.review import Review
from leastwise.spec.review import ACTUAL
from leastwise.views.pay import wording

NOT_A_FILING = (
    "These figures are not a legal filing, and do not show that any law is met or broken."
)

_OF_THE_GAP = {
    "Mean gap": "Men's mean pay less women's, as a percentage of men's. Above zero, women are paid "
    "less. Likely typing errors are included until they are corrected.",
    "Median gap": "The same for median pay: the pay of the person in the middle.",
    "Pay quartiles": "Women and men are ranked by pay and cut into four groups of equal size, as "
    "nearly as can be. Where equal pay spans a boundary, each side gets the same mix.",
    "Gap by grade": f"The mean gap within one grade, marked at {THRESHOLD_PERCENT}% or more in "
    "either direction. A mark calls for a reason; it is not a finding of discrimination.",
    "Like-for-like gap": "The gap between women and men who are alike in the fair predictors, from "
    "a regression of the logarithm of pay. The likely range is its 95% confidence interval. If "
    "promotion or hiring is unequal, holding grade equal hides that part of the gap.",
    "What explains the gap": "The part of the gap that comes from women and men differing in each "
    "predictor (the Oaxaca–Blinder method, with one regression for both). To explain a part is "
    "not to justify it.",
}
_OF_BONUSES = {
    "Bonus gap": "The mean and median gaps in the bonus as paid, among those who were paid one. A "
    "blank counts as none. Where pay and bonus are added, both are taken to be for the same "
    "period, and the sum is put on a full-time footing.",
}
_OF_BANDS = {
    "Pay band": "What a grade is paid now. A quarter of it is paid less than the lower quartile, "
    "and a quarter more than the upper, as Excel's QUARTILE.INC works them out.",
}
OF_PEOPLE = {"Ratio to grade median": "A person's pay divided by the median of their grade."}
_OF_THE_LAW = {
    "The law": "The gaps and quartiles follow Articles 3 and 9 of Directive (EU) 2023/970, and the "
    f"{THRESHOLD_PERCENT}% mark its Article 10. The UK's Gender Pay Gap Information Regulations "
    "2017 ask for like figures, on hourly pay. The Directive counts all pay, in cash or in kind, "
    "and groups people by work of equal value; this review uses the columns it was given. "
    + NOT_A_FILING,
}


def definitions(review: Review) -> dict[str, str]:
    """Only of the figures that this review has."""
    roles, has_gap = review.roles, review.gap is not None
    divided = f"{roles.pay} divided by each person's share of full time, from {roles.fte}."
    own = {
        "Expected pay": "The typical pay here of someone alike in the fair predictors. Gender "
        "plays no part in it, nor does pay that is far out of line. It describes this employer, "
        "and not the market.",
        "Shortfall and cost": f"Someone paid {wording.line(review)} expected pay is below the "
        "line. Their shortfall is the raise to that line, for the hours that they work and the "
        f"period that {roles.pay} covers. The cost is the sum, before employer's taxes.",
        "Likely typing error": f"Pay that is at least {TYPING_FACTOR} times too high or too low, "
        "and too far out to be chance.",
        "Not judged": "Someone whose pay is missing or looks mistyped, who has a blank in a "
        f"predictor, or who has too few peers, as in a grade of under {FEWEST_PEERS} people.",
    }
    return {
        "Pay": divided if roles.pay_basis == ACTUAL else f"{roles.pay}, as the file gives it.",
        **(_OF_THE_GAP if has_gap else {}),
        **(_OF_BONUSES if has_gap and roles.bonus else {}),
        **(_OF_BANDS if review.bands else {}),
        **own,
        **(_OF_THE_LAW if has_gap else {}),
    }
