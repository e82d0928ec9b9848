"""Figures from the results that Mu and Goodman (2021) released, under the MIT licence.

Each row of accuracies and scores is in the order of `set_games.COLUMNS`.
"""

# By data and game. Means of five runs.
MAIN = {
    ("ShapeWorld", "ref"): (0.985, 0.984, 7.33, 0.04, 0.000, 0.000),
    ("ShapeWorld", "setref"): (0.948, 0.874, 3.93, 0.59, 0.112, 0.112),
    ("ShapeWorld", "concept"): (0.888, 0.748, 2.44, 0.66, 0.102, 0.108),
    ("Birds", "ref"): (0.931, 0.890, 5.85, 0.05, 0.033, 0.075),
    ("Birds", "single target"): (0.873, 0.810, 6.01, 0.05, 0.047, 0.070),
    ("Birds", "setref"): (0.900, 0.769, 5.19, 0.17, 0.380, 0.281),
    ("Birds", "concept"): (0.885, 0.732, 4.12, 0.26, 0.397, 0.263),
}

# By data, the game trained on and the game tested on.
CROSS_GAME = {
    ("ShapeWorld", "setref", "ref"): 0.896,
    ("ShapeWorld", "concept", "ref"): 0.842,
    ("Birds", "ref", "ref"): 0.906,
    ("Birds", "ref", "setref"): 0.644,
    ("Birds", "ref", "concept"): 0.562,
    ("Birds", "setref", "ref"): 0.855,
    ("Birds", "setref", "concept"): 0.751,
    ("Birds", "concept", "ref"): 0.821,
    ("Birds", "concept", "setref"): 0.777,
}

# By data, game and channel. One run each.
CHANNELS = {
    ("ShapeWorld", "ref", "S"): (0.848, 0.836, 1.373, 0.005, 0.003, 0.003),
    ("ShapeWorld", "ref", "M"): (0.931, 0.917, 4.052, 0.015, 0.002, 0.002),
    ("ShapeWorld", "ref", "L"): (0.990, 0.988, 8.075, 0.006, 0.015, 0.015),
    ("ShapeWorld", "ref", "XL"): (0.994, 0.993, 8.084, 0.004, 0.058, 0.058),
    ("ShapeWorld", "setref", "S"): (0.677, 0.674, 0.796, 0.188, 0.027, 0.064),
    ("ShapeWorld", "setref", "M"): (0.853, 0.778, 2.504, 0.518, 0.082, 0.042),
    ("ShapeWorld", "setref", "L"): (0.974, 0.944, 5.096, 0.000, 0.068, 0.105),
    ("ShapeWorld", "setref", "XL"): (0.975, 0.949, 5.093, 0.002, 0.065, 0.102),
    ("ShapeWorld", "concept", "S"): (0.508, 0.496, 0.000, 0.000, None, None),
    ("ShapeWorld", "concept", "M"): (0.726, 0.649, 1.010, 0.590, 0.096, 0.059),
    ("ShapeWorld", "concept", "L"): (0.811, 0.730, 4.170, 0.317, 0.106, 0.091),
    ("ShapeWorld", "concept", "XL"): (0.743, 0.644, 3.925, 0.289, 0.090, 0.115),
    ("Birds", "ref", "S"): (0.815, 0.772, 1.377, 0.111, 0.027, 0.039),
    ("Birds", "ref", "M"): (0.908, 0.894, 4.166, 0.120, 0.013, 0.016),
    ("Birds", "ref", "L"): (0.946, 0.942, 7.087, 0.010, 0.031, 0.052),
    ("Birds", "ref", "XL"): (0.939, 0.933, 7.132, 0.013, 0.016, 0.019),
    ("Birds", "setref", "S"): (0.770, 0.685, 0.595, 0.298, 0.244, 0.174),
    ("Birds", "setref", "M"): (0.870, 0.712, 2.670, 0.410, 0.250, 0.185),
    ("Birds", "setref", "L"): (0.911, 0.813, 7.102, 0.017, 0.377, 0.267),
    ("Birds", "setref", "XL"): (0.853, 0.762, 7.004, 0.032, 0.336, 0.248),
    ("Birds", "concept", "S"): (0.790, 0.639, 0.214, 0.328, 0.220, 0.210),
    ("Birds", "concept", "M"): (0.860, 0.722, 1.094, 0.511, 0.398, 0.290),
    ("Birds", "concept", "L"): (0.833, 0.713, 5.450, 0.150, 0.374, 0.264),
    ("Birds", "concept", "XL"): (0.501, 0.502, 6.943, 0.013, 0.100, 0.079),
}

# By data: accuracy on seen and unseen concepts (Table S1).
IDEAL_LANGUAGE = {"ShapeWorld": (0.998, 0.998), "Birds": (0.793, 0.706)}

# By game and language: accuracy on ACRe's train and test concepts, then BLEU-1 on each.
# Five setref runs and four concept runs; the authors drop a fifth that failed.
ACRE = {
    ("setref", "own"): (0.912, 0.856, 1.000, 1.000),
    ("setref", "same_concept"): (0.912, 0.857, 1.000, 1.000),
    ("setref", "acre"): (0.823, 0.658, 0.932, 0.921),
    ("setref", "closest_concept"): (0.476, 0.562, 0.780, 0.881),
    ("setref", "any_concept"): (0.501, 0.498, 0.708, 0.732),
    ("setref", "random"): (0.502, 0.492, 0.640, 0.649),
    ("concept", "own"): (0.883, 0.840, 1.000, 1.000),
    ("concept", "same_concept"): (0.883, 0.840, 1.000, 1.000),
    ("concept", "acre"): (0.811, 0.684, 0.891, 0.853),
    ("concept", "closest_concept"): (0.482, 0.556, 0.635, 0.757),
    ("concept", "any_concept"): (0.502, 0.502, 0.538, 0.560),
    ("concept", "random"): (0.503, 0.506, 0.626, 0.651),
}
