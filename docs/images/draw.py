"""Redraws the figures in the docs from the generated examples."""

from pathlib import Path

import leastwise as lw

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


def draw(name, kind, predict=None, **options):
    data = EXAMPLES / f"{name}.csv"
    lw.plot(lw.fit(data, **options), data, kind, predict=predict, path=HERE / f"{name}-{kind}.png")


draw("salaries", "data")
draw("salaries", "fit", {"Years": 8})
draw("salaries", "descent", solver=lw.GradientDescent(0.01, 2_000))
salaries, too_fast = EXAMPLES / "salaries.csv", lw.GradientDescent(0.022)
diverging = HERE / "salaries-diverging.png"
lw.plot(lw.fit(salaries), salaries, "descent", solver=too_fast, path=diverging)
draw("scores", "plane")
draw("pay", "effects", formula="log(Salary) ~ Years + Department + C(Level)", exclude=[1058])
