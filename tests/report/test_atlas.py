from dataclasses import replace

import numpy as np
from matplotlib.colors import to_rgb
from scipy.spatial.distance import pdist

from moim.report.atlas import PALETTE, group_colours, name_spots, sample_rows

# Machado, Oliveira and Fernandes (2009), at full severity: protanopia, deuteranopia, tritanopia.
VISIONS = [
    np.eye(3),
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]
# Ottosson's Oklab, in which distance follows perceived difference.
CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.6300]])
OKLAB = np.array([[0.2105, 0.7936, -0.0041], [1.9780, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]])
OKABE_ITO = ["#e69f00", "#56b4e9", "#009e73", "#f0e442", "#0072b2", "#d55e00", "#cc79a7"]


def closest_pair(colours):
    rgb = np.array([to_rgb(colour) for colour in colours])
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    return min(pdist(np.cbrt((linear @ np.transpose(eye)).clip(0, 1) @ CONES.T) @ OKLAB.T).min() for eye in VISIONS)


def test_the_palette_is_as_safe_for_colour_blind_readers_as_okabe_and_itos():
    assert closest_pair(PALETTE) >= closest_pair(OKABE_ITO)


def test_a_sample_keeps_a_tiny_group_and_the_large_groups_proportions(make_data):
    data = make_data(k=3)
    labels = np.repeat([-1, 0, 1, 2], [500, 150_000, 50_000, 30])
    rows = replace(data.rows, coordinates=np.where(labels < 0, np.nan, 0)[:, None])
    sample = sample_rows(replace(data, rows=rows, levels=[replace(data.main, labels=labels)]), 10_000)
    sizes = np.bincount(labels[sample])
    assert len(set(sample)) == 10_000
    assert sizes[2] == 30
    assert 2.8 < sizes[0] / sizes[1] < 3.2


def test_a_name_sits_on_its_group_even_when_the_group_is_in_two_parts(make_data):
    level = replace(make_data(k=2).main, labels=np.zeros(1000, int))
    points = np.random.default_rng(0).normal(size=(1000, 2)) + np.repeat([[0], [100]], [400, 600], axis=0)
    spot, absent = name_spots(level, points, np.arange(1000))
    assert np.hypot(*points[spot] - 100) < 1
    assert absent is None


def test_neighbours_differ_in_colour_and_parents_keep_a_childs(make_data):
    data = make_data(n=3000, k=50)
    colours = group_colours(data)
    centres = np.array([data.rows.coordinates[data.main.labels == g].mean(0) for g in range(50)])
    same = pdist(np.array([[PALETTE.index(colour)] for colour in colours["recommended"]])) == 0
    assert pdist(centres)[same].min() > 10
    assert colours["coarse"] == colours["recommended"][::3]


def test_a_level_of_few_groups_repeats_no_colour(make_data):
    assert len(set(group_colours(make_data(n=360, k=36))["coarse"])) == 12
