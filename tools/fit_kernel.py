"""Print the coefficients of the rational function inside ``gaomix_kernels.kernel``.

With r = min/max, optimum = max · (1 + r² h). This fits h as a ratio of polynomials in
x = (1 - r²)^(1/root), by iteratively reweighted least squares (Sanathanan-Koerner, then Lawson).
"""

import mpmath as mp

mp.mp.dps = 60


def fit(degree: int, root: int) -> tuple[list[float], list[float], float]:
    """Return numerator and denominator, highest power first, and the largest error in r² h."""
    nodes = [mp.sin(mp.pi / 2 * (n + 0.5) / 100) ** 4 for n in range(100)]  # dense near a = b
    squares = [1 - x**root for x in nodes]
    points = [
        (x, (mp.hyp2f1(-0.5, -0.5, 1, s) - 1) / s) for x, s in zip(nodes, squares, strict=True)
    ]
    lawson, scales = [mp.mpf(1)] * len(nodes), [mp.mpf(1)] * len(nodes)
    powers = range(degree, -1, -1)
    for step in range(20):
        system = mp.matrix(
            [
                [mp.sqrt(w) / s * factor * x**k for factor in (1, -h) for k in powers]
                for (x, h), w, s in zip(points, lawson, scales, strict=True)
            ]
        )
        last = system.cols - 1
        solution = list(mp.qr_solve(system[:, :last], -system[:, last])[0])
        top, bottom = solution[: degree + 1], [*solution[degree + 1 :], 1]
        scales = [sum(c * x**k for c, k in zip(bottom, powers, strict=True)) for x in nodes]
        errors = [
            abs(sum(c * x**k for c, k in zip(top, powers, strict=True)) / s - h) * square
            for (x, h), s, square in zip(points, scales, squares, strict=True)
        ]
        if step >= 8:
            lawson = [w * (e / max(errors) + 0.01) for w, e in zip(lawson, errors, strict=True)]
    return [float(c) for c in top], [float(c) for c in bottom], float(max(errors))


if __name__ == "__main__":
    print("float32", *fit(degree=3, root=1), sep="\n")
    print("float64", *fit(degree=8, root=2), sep="\n")
