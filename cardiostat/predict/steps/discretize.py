"""Amounts into ordered bands."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cardiostat.core.arrays import Array
from cardiostat.core.errors import DataError
from cardiostat.data.cleaning.columns import band_labels, banded
from cardiostat.data.column import Column
from cardiostat.predict.features import Training
from cardiostat.predict.steps.base import ByColumn, Learnt, Step

METHODS = {"quantile": "quantile", "width": "equal-width", "kmeans": "k-means", "cuts": "clinical"}


def _kmeans_edges(values: Array, bins: int, seed: int) -> Array:
    from sklearn.cluster import KMeans

    distinct, counts = np.unique(values, return_counts=True)
    clusters = KMeans(min(bins, len(distinct)), n_init=3, random_state=seed).fit(distinct[:, None], None, counts)
    centres = np.sort(clusters.cluster_centers_[:, 0])
    return (centres[1:] + centres[:-1]) / 2


@dataclass(frozen=True)
class Discretize(Step):
    method: str
    bins: int
    cuts: tuple[tuple[str, tuple[float, ...]], ...]
    takes = "amounts"

    def _edges(self, name: str, column: Column, seed: int) -> Array:
        values = column.values[~column.missing()]
        if not len(values):
            return values
        if self.method == "cuts":
            edges = np.array(dict(self.cuts).get(name) or column.variable.cuts)
        elif self.method == "kmeans":
            edges = _kmeans_edges(values, self.bins, seed)
        elif self.method == "width":
            edges = np.linspace(values.min(), values.max(), self.bins + 1)[1:-1]
        else:
            edges = np.quantile(values, np.arange(1, self.bins) / self.bins)
            # An edge on a heap of lowest values, such as zeros, would part nothing from them.
            edges = np.maximum(edges, values[values > values.min()].min(initial=values.max()))
        # A band without training rows would have no estimate, so it joins the one below.
        edges = np.unique(edges)
        return edges[np.unique(np.searchsorted(edges, values, "right"))[1:] - 1]

    def learn(self, training: Training) -> Learnt:
        features = training.features
        names = self.plain_targets(features)
        if self.method == "cuts":
            bare = [name for name in names if not (name in dict(self.cuts) or features.column(name).variable.cuts)]
            if bare and (self.variables or bare == names):
                raise DataError(f"'{bare[0]}' has no cut points. Pass cuts=, or give them in the codebook.")
        edges = {name: self._edges(name, features.column(name), training.seed).tolist() for name in names}
        return Learnt(ByColumn({x: partial(banded, breaks=e, labels=band_labels(e)) for x, e in edges.items() if e}))

    def describe(self) -> str:
        return f"{'' if self.method == 'cuts' else f'{self.bins} '}{METHODS[self.method]} bands{self.of_which()}"
