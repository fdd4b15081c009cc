"""How many different people some unlabelled walks surely show."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from workers.matching.likeness import likeness

# Once their common mean is taken out, one person's outfits are about 0.5 alike, and two people's about 0.1.
_SAME_PERSON = 0.22
_VIEW_NOISE_DEG = 3.0
_NOISY_CYCLES = 1.0  # a point from so many cycles is half noise


def count_people(points: np.ndarray, views_deg: np.ndarray, cycle_counts: np.ndarray) -> int:
    """Among one point for each outfit, all from about one direction. It errs low where outfits are few.

    A coat changes a raw point more than a change of person does. What tells them apart is that, beside the other
    walkers, some strips of the body still agree.
    """
    if len(points) < 2:
        return len(points)
    centred, turns_deg = points - points.mean(axis=0), views_deg - views_deg.mean()
    slope = turns_deg @ centred / (turns_deg @ turns_deg + len(points) * _VIEW_NOISE_DEG**2)
    centred = centred - np.outer(turns_deg, slope)  # what the view does to everybody
    # Spearman's correction for attenuation, or every scrap of a walk would count as somebody else.
    reliabilities = np.sqrt(cycle_counts / (cycle_counts + _NOISY_CYCLES))
    likenesses = np.array([likeness(point, centred) for point in centred])
    distances = 1 - likenesses / np.outer(reliabilities, reliabilities)
    tree = linkage(squareform(distances.clip(0), checks=False), "average")
    return int(fcluster(tree, 1 - _SAME_PERSON, "distance").max())
