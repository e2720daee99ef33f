"""What other programs compute from an exported file, written from their own descriptions.

Each `as_` function returns `forces(at, output)`. None uses the code that states an export's error.
"""

import io
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import yaml
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import brentq

from fitter.export.set_files import parse_set
from fitter.tyres.region import forces_of

GAZEBO_TAGS = ("mu", "mu2", "slip_compliance_lateral", "slip_compliance_longitudinal")
GAZEBO_TAGS += ("wheel_normal_force", "wheel_radius")


def gazebo_values(content):
    model = ElementTree.fromstring(content).find("model")
    return {tag: float(model.findtext(f".//{tag}")) for tag in GAZEBO_TAGS}


def as_gazebo(values):
    """Each direction is a damper that the plugin sets, up to its own friction."""

    def forces(at, output):
        tread = 10 * (1 + at.kappa)  # At 10 m/s.
        sliding = tread - 10 if output == "Fx" else -10 * np.tan(at.alpha)
        friction, way = ("mu2", "longitudinal") if output == "Fx" else ("mu", "lateral")
        slip = abs(tread) / values["wheel_normal_force"] * values[f"slip_compliance_{way}"]
        return np.clip(sliding / (slip + 1e-30), *np.outer([-1, 1], values[friction] * at.Fz))

    return forces


def magic(x, B, C, D, E):
    return D * np.sin(C * np.arctan(B * x - E * (B * x - np.arctan(B * x))))


def block_force(texts):
    """The force of Simscape's block from its parameters, written out as its help gives it."""

    def numbers(name):
        return np.array(texts[name].strip("[]").split(","), dtype=float)

    def force(at, _):
        if "B" in texts:
            return at.Fz * magic(at.kappa, *map(numbers, "BCDE"))
        f = at.Fz / numbers("fz0" if "fz0" in texts else "Fz_nom") - 1
        D, H, V = (np.polyval(numbers(name)[::-1], f) for name in ("p_Dx", "p_Hx", "p_Vx"))
        C, e, k, x = numbers("p_Cx"), numbers("p_Ex"), numbers("p_Kx"), at.kappa + H
        E = (e[0] + e[1] * f + e[2] * f**2) * (1 - e[3] * np.sign(x))
        B = (k[0] + k[1] * f) * np.exp(k[2] * f) / (C * D)
        return at.Fz * (magic(x, B, C, D, E) + V)

    return force


def as_simscape(text):
    return block_force(dict(re.findall(r"'(\w+?)(?:_m)?', '([^']*)'", text)))


def as_simintech(text):
    """Return the forces of each group of values. The nominal one has the dry preset's shape."""
    groups = (dict(re.findall(r"(?m)^(\w+) = (.*);$", x)) for x in text.split("\n\n"))
    _, varying, constant, nominal, _ = groups
    load, force, slip = (float(nominal[key]) for key in ("Fz_nom", "Fx_nom", "K_nom"))
    peak = brentq(lambda u: 0.03 * u + 0.97 * np.arctan(u) - np.tan(np.pi / 3.8), 0, 10) / 10
    return {
        "load-dependent": block_force(varying),
        "constant": block_force(constant),
        "nominal": lambda at, _: at.Fz * magic(at.kappa, 10 * peak / slip, 1.9, force / load, 0.97),
    }


def as_tir(text):
    """Our Magic Formula stands in for other programs': other tests hold it to MFeval's forces."""
    return forces_of(parse_set(text.encode(), "a.tir").tyre)


def as_forzaeth(text):
    record = yaml.safe_load(text)
    return lambda at, _: record["mu"] * at.Fz * magic(-at.alpha, *record["C_Pf"])


def as_commonroad(p):
    """Run CommonRoad's own functions on its tyre parameters."""
    from vehiclemodels.utils import tire_model as model

    @np.vectorize
    def forces(Fz, kappa, alpha, gamma):
        Fx = model.formula_longitudinal(-kappa, gamma, Fz, p)
        Fy, mu = model.formula_lateral(alpha, gamma, Fz, p)
        Fy = model.formula_lateral_comb(-kappa, alpha, gamma, mu, Fz, Fy, p)
        return model.formula_longitudinal_comb(-kappa, alpha, Fx, p), Fy

    return lambda at, output: forces(at.Fz, at.kappa, at.alpha, at.gamma)[output == "Fy"]


def modelica_tables(text):
    assert text.startswith("#1\n")
    tables = {}
    for output, rows, columns, body in re.findall(r"double (\w+)\((\d+),(\d+)\).*\n([^d]+)", text):
        table = np.loadtxt(io.StringIO(body))
        assert table.shape == (int(rows), int(columns))
        tables[output] = RegularGridInterpolator((table[1:, 0], table[0, 1:]), table[1:, 1:])
    return tables


def as_modelica(text):
    tables = modelica_tables(text)
    return lambda at, name: tables[name]((at.kappa if name in ("Fx", "My") else at.alpha, at.Fz))


def as_carsim(text):
    tables = {}
    for key, body in re.findall(r"(\w\w)_TIRE_CARPET 2D_FROM_ZERO\n(.*?)ENDTABLE", text, re.S):
        table = np.loadtxt(io.StringIO(body), delimiter=",")
        assert np.array_equal(table[-1, 1:], table[-2, 1:]) and (key == "MZ" or table[1:].min() > 0)
        values = np.pad(table[1:, 1:], (1, 0))
        tables[key.capitalize()] = RegularGridInterpolator((table[:, 0], table[0]), values)

    def forces(at, output):
        slip = at.kappa if output == "Fx" else np.degrees(at.alpha)
        return tables[output]((abs(slip), at.Fz)) * np.sign(slip) * (-1 if output == "Fy" else 1)

    return forces


def as_csv_table(text):
    table = pd.read_csv(io.StringIO(text))
    axes = {name: np.unique(table[name]) for name in ("kappa", "alpha", "Fz") if name in table}
    table = table.sort_values(list(axes))

    def forces(at, output):
        values = table[output].to_numpy().reshape([len(axis) for axis in axes.values()])
        between = RegularGridInterpolator(list(axes.values()), values)
        return between(tuple(getattr(at, name) for name in axes))

    return forces
