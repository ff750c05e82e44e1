"""Rows that have been placed, and everything that can be said about them under a model's names."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from moim.analysis.describing import explain, language_of, portray
from moim.analysis.encoding import Features
from moim.analysis.evidence import Fit, principal_plane
from moim.analysis.grouping import Grouping
from moim.analysis.model import Model
from moim.analysis.placing import Placed, Totals
from moim.core.errors import MoimError
from moim.core.types import Array
from moim.features.table import TableEncoder
from moim.report.data import Column, Evidence, Group, Level, Member, ReportData, Rows
from moim.tables.table import Table


@dataclass(frozen=True)
class Run:
    """The rows of one `analyze` or `assign`, or a sample of them with the totals of all. Edits do not change it."""

    table: Table
    features: Features
    placed: Placed
    totals: Totals  # new themes count as leaves after the model's own
    fit: Fit | None = None  # None in an assign run
    theme: Array | None = None  # each row's position in `theme_names`, or -1
    theme_names: Sequence[str] = ()
    notes: Sequence[str] = ()
    inputs: Sequence[Path] = ()  # files that no output may replace
    row_numbers: Array | None = None  # of a sample: each row's position in the input
    _portraits: dict[bytes, list[Group]] = field(default_factory=dict, init=False, repr=False)
    _scoreboards: dict[bytes, list[Member]] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def leaf(self) -> Array:
        """Each row's leaf, or its new theme's."""
        if self.theme is None:
            return self.placed.leaf
        n_leaves = len(self.totals.leaf_sizes) - len(self.theme_names)
        return np.where(self.theme >= 0, n_leaves + self.theme, self.placed.leaf)

    def portraits(self, model: Model, grouping: Grouping) -> list[Group]:
        """Each group as its rows describe it, under the name that they suggest."""
        key = grouping.of_leaf.tobytes()
        if key not in self._portraits:
            labels, k = grouping.positions(self.leaf), len(grouping.numbers)
            groups = portray(self.features, self.placed, labels, k, model.roles, model.encoder)
            self._portraits[key] = explain(groups, self.features.frame, labels, grouping, model.roles, self.totals)
        return self._portraits[key]

    def groups(self, model: Model) -> list[Group]:
        """The groups of the model's level under the model's names, then the new themes."""
        known, before = model.grouping, model.grouping.sizes(model.leaf_sizes) / model.leaf_sizes.sum()
        shown = known.with_themes(self.theme_names)
        sizes, coarser = shown.sizes(self.totals.leaf_sizes), model.coarser()
        parents = known.parents(coarser, model.leaf_sizes) if coarser and self.fit else [None] * len(before)
        groups = [
            replace(portrait, number=shown.numbers[i], name=shown.names[i], size=int(sizes[i]), new=i >= len(before))
            for i, portrait in enumerate(self.portraits(model, shown))
        ]
        for i, stability in enumerate(known.stability):
            share = None if self.fit else float(before[i])
            groups[i] = replace(groups[i], stability=stability, parent=parents[i], share_before=share)
        return groups

    def scoreboard(self, model: Model) -> list[Member]:
        key = model.grouping.of_leaf.tobytes()
        if self.fit and key not in self._scoreboards:
            label = self.features.column(model.roles.label)
            self._scoreboards[key] = self.fit.scoreboard(model.grouping, self.placed.leaf, self.placed.anchor, label)
        return self._scoreboards.get(key, [])

    def columns(self, model: Model) -> list[Column]:
        steps = model.encoder.steps if isinstance(model.encoder, TableEncoder) else {}
        return [Column(c.name, c.kind, c.role, (c.reason, *steps.get(c.name, ()))) for c in model.roles.columns]

    def report_data(self, model: Model) -> ReportData:
        if not self.totals.leaf_sizes.any():
            raise MoimError(f"Every row of {self.table.name} is empty, so there is nothing to report. Check the file.")
        plane, variance = principal_plane(self.features.matrix, model.encoder, model.anchors.index.points)
        data = ReportData(
            self.table.name,
            self.totals.n_rows,
            self.totals.n_empty,
            self.totals.n_outliers,
            self._rows(model, self.features.spread(plane, np.nan)),
            [self._level(model.at(level)) for level in (model.groupings if self.fit else [model.level])],
            model.level,
            notes=self.notes,
            language=language_of(model.roles, model.encoder),
        )
        if self.fit is None:
            words = ["moim", "assign", model.path.name if model.path else "model.moim", self.table.name]
            call = shlex.join([*words, "--level", model.level]) if self.table.format else "model.assign(data)"
            return replace(data, n_rows_before=int(model.leaf_sizes.sum()), verdict_before=model.verdict, command=call)
        options, consensus = self.fit.options, self.fit.consensus
        evidence = Evidence(
            consensus.verdict,
            float(consensus.structure),
            float(consensus.reference),
            self.scoreboard(model),
            consensus.scores,
            options.n_groups is not None,
            variance,
            getattr(model.encoder, "loadings", {}),
        )
        settings = {"n_groups": None, "random_state": 0} | options.chosen()
        command = options.command(self.table.name if self.table.format else None)
        return replace(data, evidence=evidence, columns=self.columns(model), settings=settings, command=command)

    def _level(self, model: Model) -> Level:
        labels = model.grouping.with_themes(self.theme_names).positions(self.leaf)
        agreement = self.fit.agreement(model.level, model.grouping) if self.fit else None
        return Level(model.level, self.groups(model), labels, agreement)

    def _rows(self, model: Model, plane: Array) -> Rows:
        cells, placed, encoder, images = self.features.frame, self.placed, model.encoder, None
        if isinstance(encoder, TableEncoder) and encoder.image_side:
            images, cells = cells.select(encoder.layout.numbers).to_numpy(), cells.drop(encoder.layout.numbers)
        label = model.roles.label if model.roles.label in cells.columns else None
        misfits = placed.outliers if self.theme is None else placed.outliers | (self.theme >= 0)
        return Rows(
            cells,
            placed.coordinates,
            placed.confidence,
            misfits,
            plane,
            model.roles.text,
            label,
            images,
            self.row_numbers,
        )
