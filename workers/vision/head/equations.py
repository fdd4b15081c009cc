"""Small least-squares systems inside kernels, where numba's own solver would load all of LAPACK."""

import numpy as np

from gaitid.workers.common.kernels import kernel


@kernel()
def solve(equations: np.ndarray) -> np.ndarray:
    """Gauss-Jordan, in place, on normal equations whose last column is the right-hand side."""
    for i in range(len(equations)):
        equations[i] /= equations[i, i] + 1e-9
        for j in range(len(equations)):
            if j != i:
                factor = equations[j, i]
                for k in range(equations.shape[1]):
                    equations[j, k] -= factor * equations[i, k]
    return equations[:, -1]
