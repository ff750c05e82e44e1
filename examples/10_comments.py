"""The monthly job: analyse comments, read the topics, rename one, and assign next month's comments to them."""

from importlib.resources import files

import matplotlib.pyplot as plt
import polars as pl
from common import scatter

import moim

# The demo's comments: model-written, in Korean, from January to June.
comments = pl.read_csv((files("moim.cli") / "demo_data/model_written_comments.csv").read_bytes())
is_june = pl.col("작성일") >= "2026-06"

# 1. Analyse. moim finds the text, date and rating columns itself.
result = moim.analyze(comments.filter(~is_june))

# 2. Read the verdict first, then the topics.
print(result.verdict)
print(result.groups.select("group", "name", "size", "stability"))
result.report("spring.html")

# 3. Rename a topic in your team's words. The name is saved with the model.
delivery = result.groups.filter(pl.col("name").str.contains("배송"))["group"][0]
result = result.rename({delivery: "배송 불만"})
result.save("topics.moim")

# 4. Next month: the same numbers, names and map, and a report of what changed.
june = moim.load("topics.moim").assign(comments.filter(is_june))
print(june.groups.select("group", "name", "size", "share"))
june.report("june.html")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharex=True, sharey=True)
scatter(left, result.coordinates, result.labels, "January to May, analysed", size=14)
right.scatter(*result.coordinates.T, c="0.9", s=14, linewidths=0)
scatter(right, june.coordinates, june.labels, "June, assigned to the same map", size=14)
figure.savefig("10_comments.png")
