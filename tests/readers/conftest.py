import numpy as np
import pytest

import fitter


class Curves:
    """One synthetic tyre at three loads, and a check that a file gives it back."""

    def __init__(self):
        self.slip = np.tile(np.linspace(-0.6, 0.6, 41), 3)
        self.load = np.repeat([2000.0, 4000.0, 6000.0], 41)
        self.force = self.at(self.slip, self.load)

    @staticmethod
    def at(slip, load):
        x = 12 * slip
        return load * (1.2 - 5e-5 * load) * np.sin(1.6 * np.arctan(x - 0.3 * (x - np.arctan(x))))

    def lines(self, row="{k:.4f},{z:.1f},{x:.3f}"):
        columns = zip(self.slip, self.load, self.force, strict=True)
        return [
            row.format(k=k, z=z, x=x, mu=x / z, pct=100 * k, zk=z / 1e3, xk=x / 1e3)
            for k, z, x in columns
        ]

    def check(self, data, **options):
        (read,) = fitter.read(data, **options)
        assert read["kappa"] == pytest.approx(self.slip, abs=1e-4)
        assert read["Fz"] == pytest.approx(self.load, abs=0.5)
        assert read["Fx"] == pytest.approx(self.force, abs=0.5)
        return read


@pytest.fixture(scope="session")
def curves():
    return Curves()


@pytest.fixture(scope="session")
def codes():
    """List the codes of what reading found, at one level or at any."""

    def listed(data, level=None):
        return [found.code for found in data.reading.findings if level in (None, found.level)]

    return listed


@pytest.fixture
def save(tmp_path):
    def write(*lines, name="run.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(("\n".join(lines) + "\n").encode(encoding))
        return path

    return write
