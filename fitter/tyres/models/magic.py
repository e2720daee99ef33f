"""The steady-state Magic Formula 5.2 and 6.1: the only copy of these equations.

After Pacejka's Tire and Vehicle Dynamics, in the form that MFeval 4.3.1 computes. ISO W
axes, Vx > 0, no turn slip. Coefficients are attributes of `c`, named as in a .tir file.
"""

from functools import cached_property
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from fitter.symbolic.tracing import Value
from fitter.tyres.point import Point

TINY = 1e-12  # Keeps a denominator off zero when a whole group of coefficients is zero.
_NEAR_ZERO = 1e-7  # A slip within which a secant is the tangent.


def angle(x: Value, B: Value, C: Value, E: Value, limited: bool = True) -> Value:
    """Return the formula's angle. Unless E is `limited` to 1, the force may change sign."""
    u = B * x
    return C * np.arctan(u - (np.minimum(E, 1.0) if limited else E) * (u - np.arctan(u)))


def weight(x: Value, H: Value, B: Value, C: Value, E: Value) -> Value:
    """Return the share of a pure force that remains at the other slip `x`."""
    return np.cos(angle(x + H, B, C, E)) / np.cos(angle(H, B, C, E))


def _cos_arctan(x: Value) -> Value:
    return 1 / np.sqrt(1 + x * x)


class PureCurve(NamedTuple):
    """A pure-slip force [N] with its factors; D, K and V are forces, as in the book."""

    force: Value
    B: Value
    C: Value
    D: Value
    E: Value
    K: Value
    H: Value
    V: Value


def ellipse_share(own: PureCurve, slip: Value, other_peak: Value, other_slip: Value) -> Value:
    """Return the share of a pure force that Adams' friction ellipse leaves at the other slip.

    With no other force, it leaves all.
    """
    near = _NEAR_ZERO**2
    secant_squared = ((own.force - own.V) ** 2 + own.K**2 * near) / (slip**2 + near)
    reach = other_slip * other_peak / (other_peak**2 + TINY)
    return 1 / np.sqrt(1 + secant_squared * reach**2)


class Trail(NamedTuple):
    """The factors of the pneumatic trail, after the shifted slip angle that it depends on."""

    x: Value
    B: Value
    C: Value
    D: Value
    E: Value


class MagicFormula:
    """A tyre at one operating point. Each quantity is computed when first asked for.

    With `star`, tan α and sin γ stand for the angles, as in the book; else the angles
    themselves do, as in most simulators. A caller that already knows a cached quantity may
    assign it, as each stage of a fit does with the results of those before it.
    """

    limited = True
    """Whether the E of Fx stops at 1."""

    def __init__(
        self, c: SimpleNamespace, at: Point, *, mf52: bool = False, star: bool = False
    ) -> None:
        self.c, self.at, self.mf52 = c, at, mf52
        self.F1 = c.LFZO * c.FNOMIN
        self.f = at.Fz / self.F1 - 1
        self.q = 0.0 if mf52 else (c.INFLPRES if at.p is None else at.p) / c.NOMPRES - 1
        self.a = np.tan(at.alpha) if star else at.alpha
        self.g = np.sin(at.gamma) if star else at.gamma

    @cached_property
    def longitudinal(self) -> PureCurve:
        c, f, q, Fz = self.c, self.f, self.q, self.at.Fz
        H = (c.PHX1 + c.PHX2 * f) * c.LHX
        x = self.at.kappa + H
        C = c.PCX1 * c.LCX
        camber = 1 - c.PDX3 * (self.at.gamma * c.LGAX) ** 2
        mu = (c.PDX1 + c.PDX2 * f) * ((1 + c.PPX3 * q + c.PPX4 * q * q) * camber * c.LMUX)
        E = (c.PEX1 + c.PEX2 * f + c.PEX3 * f * f) * (1 - c.PEX4 * np.sign(x)) * c.LEX
        k = (c.PKX1 + c.PKX2 * f) * np.exp(c.PKX3 * f) * ((1 + c.PPX1 * q + c.PPX2 * q * q) * c.LKX)
        B = k / (C * mu + TINY)
        D, V = Fz * mu, Fz * (c.PVX1 + c.PVX2 * f) * (c.LVX * c.LMUX)
        return PureCurve(D * np.sin(angle(x, B, C, E, self.limited)) + V, B, C, D, E, Fz * k, H, V)

    @cached_property
    def lateral(self) -> PureCurve:
        return self._lateral(self.g * self.c.LGAY)

    def _lateral(self, g: Value) -> PureCurve:
        c, f, q, Fz, F1 = self.c, self.f, self.q, self.at.Fz, self.F1
        C = c.PCY1 * c.LCY
        mu = (c.PDY1 + c.PDY2 * f) * (1 + c.PPY3 * q + c.PPY4 * q * q) * (1 - c.PDY3 * g * g)
        D = Fz * mu * c.LMUY
        load_at_peak = F1 * (c.PKY2 + c.PKY5 * g * g) * (1 + c.PPY2 * q)
        K = c.PKY1 * F1 * (1 + c.PPY1 * q) * (1 - c.PKY3 * abs(g)) * c.LKY
        K = K * np.sin(c.PKY4 * np.arctan(Fz / (load_at_peak + TINY)))
        B = K / (C * D + TINY)
        Sg = Fz * (c.PVY3 + c.PVY4 * f) * g * c.LKYC * c.LMUY
        V = Fz * (c.PVY1 + c.PVY2 * f) * c.LVY * c.LMUY + Sg
        Kg = Fz * (c.PKY6 + c.PKY7 * f) * (1 + c.PPY5 * q) * c.LKYC
        H = (c.PHY1 + c.PHY2 * f) * c.LHY
        H = H + (c.PHY3 * g if self.mf52 else (Kg * g - Sg) / (K + TINY))
        x = self.a + H
        skew = 1 + c.PEY5 * g * g - (c.PEY3 + c.PEY4 * g) * np.sign(x)
        E = (c.PEY1 + c.PEY2 * f) * skew * c.LEY
        return PureCurve(D * np.sin(angle(x, B, C, E)) + V, B, C, D, E, K, H, V)

    @property
    def Kx(self) -> Value:
        return self.longitudinal.K

    @property
    def Ky(self) -> Value:
        return self.lateral.K

    @cached_property
    def Fx0(self) -> Value:
        return self.longitudinal.force

    @cached_property
    def Dy(self) -> Value:
        return self.lateral.D

    @cached_property
    def Fy0(self) -> Value:
        return self.lateral.force

    @property
    def Exa(self) -> Value:
        return self.c.REX1 + self.c.REX2 * self.f

    @property
    def Eyk(self) -> Value:
        return self.c.REY1 + self.c.REY2 * self.f

    @cached_property
    def Gx(self) -> Value:
        c = self.c
        B = (c.RBX1 + c.RBX3 * self.g**2) * _cos_arctan(c.RBX2 * self.at.kappa) * c.LXAL
        return weight(self.a, c.RHX1, B, c.RCX1, self.Exa)

    @cached_property
    def Gy(self) -> Value:
        c, f = self.c, self.f
        B = (c.RBY1 + c.RBY4 * self.g**2) * _cos_arctan(c.RBY2 * (self.a - c.RBY3)) * c.LYKA
        return weight(self.at.kappa, c.RHY1 + c.RHY2 * f, B, c.RCY1, self.Eyk)

    @cached_property
    def Fx(self) -> Value:
        return self.Gx * self.Fx0

    @cached_property
    def Fy(self) -> Value:
        c = self.c
        induced = self.Dy * (c.RVY1 + c.RVY2 * self.f + c.RVY3 * self.g) * c.LVYKA
        induced = induced * _cos_arctan(c.RVY4 * self.a)
        return self.Gy * self.Fy0 + induced * np.sin(c.RVY5 * np.arctan(c.RVY6 * self.at.kappa))

    @cached_property
    def kappa_as_angle(self) -> Value:
        return self.at.kappa * self.Kx / (self.Ky + TINY)

    def _equivalent(self, x: Value) -> Value:
        """Return the slip angle that stands for `x` and the longitudinal slip together."""
        return np.sign(x) * np.arctan(np.sqrt(np.tan(x) ** 2 + self.kappa_as_angle**2))

    @cached_property
    def trail_factors(self) -> Trail:
        c, f = self.c, self.f
        g, gamma = self.g * c.LGAZ, self.at.gamma * c.LGAZ
        x = self.a + c.QHZ1 + c.QHZ2 * f + (c.QHZ3 + c.QHZ4 * f) * g
        B = (c.QBZ1 + c.QBZ2 * f + c.QBZ3 * f * f) * (1 + c.QBZ4 * gamma + c.QBZ5 * abs(gamma))
        B = B * c.LKY / (c.LMUY + TINY)
        D = self.at.Fz * (c.UNLOADED_RADIUS / c.FNOMIN) * (c.QDZ1 + c.QDZ2 * f) * c.LTR
        D = D * (1 - c.PPZ1 * self.q) * (1 + c.QDZ3 * gamma + c.QDZ4 * gamma**2)
        skew = 1 + (c.QEZ4 + c.QEZ5 * g) * (2 / np.pi) * np.arctan(B * c.QCZ1 * x)
        return Trail(x, B, c.QCZ1, D, (c.QEZ1 + c.QEZ2 * f + c.QEZ3 * f * f) * skew)

    @cached_property
    def trail(self) -> Value:
        x, B, C, D, E = self.trail_factors
        return D * np.cos(angle(self._equivalent(x), B, C, E)) * np.cos(self.at.alpha)

    @cached_property
    def trailing_force(self) -> Value:
        """The side force that acts at the end of the trail."""
        return self.Gy * (self.Fy0 if self.mf52 else self._lateral(0.0).force)

    @cached_property
    def residual_shift(self) -> Value:
        return self.lateral.H + self.lateral.V / (self.Ky + TINY)

    @cached_property
    def ByCy(self) -> Value:
        return self.lateral.B * self.lateral.C

    @cached_property
    def Mr(self) -> Value:
        c, f, g = self.c, self.f, self.g * self.c.LGAZ
        x = self.a + self.residual_shift
        B = c.QBZ9 * c.LKY / (c.LMUY + TINY) + c.QBZ10 * self.ByCy
        camber = (c.QDZ8 + c.QDZ9 * f) * (1 + c.PPZ2 * self.q) + (c.QDZ10 + c.QDZ11 * f) * abs(g)
        D = (c.QDZ6 + c.QDZ7 * f) * c.LRES + camber * g * c.LKZC
        D = D * self.at.Fz * c.UNLOADED_RADIUS * c.LMUY
        return D * _cos_arctan(B * self._equivalent(x)) * np.cos(self.a)

    @cached_property
    def Mz_without_Fx(self) -> Value:
        return self.Mr - self.trail * self.trailing_force

    @property
    def Mz(self) -> Value:
        c = self.c
        arm = c.SSZ1 + c.SSZ2 * self.Fy / c.FNOMIN + (c.SSZ3 + c.SSZ4 * self.f) * self.at.gamma
        return self.Mz_without_Fx + c.UNLOADED_RADIUS * arm * c.LS * self.Fx

    @property
    def Mx(self) -> Value:
        c, Fz, gamma = self.c, self.at.Fz, self.at.gamma
        y, z = self.Fy / c.FNOMIN, Fz / c.FNOMIN
        m = c.QSX1 * c.LVMX - c.QSX2 * gamma * (1 + c.PPMX1 * self.q) + c.QSX3 * y
        lean = np.sin(c.QSX7 * gamma + c.QSX8 * np.arctan(c.QSX9 * y))
        m = m + c.QSX4 * np.cos(c.QSX5 * np.arctan((c.QSX6 * z) ** 2)) * lean
        m = m + c.QSX10 * np.arctan(c.QSX11 * z) * gamma - c.QSX12 * gamma * abs(gamma)
        return c.UNLOADED_RADIUS * c.LMX * (Fz * m + self.Fy * (c.QSX13 + c.QSX14 * abs(gamma)))

    @property
    def My(self) -> Value:
        c, at = self.c, self.at
        v, z = 1.0 if at.Vx is None else at.Vx / c.LONGVL, at.Fz / c.FNOMIN
        r = c.QSY1 + c.QSY2 * self.Fx / c.FNOMIN + c.QSY3 * abs(v) + c.QSY4 * (v * v) ** 2
        r = r + (c.QSY5 + c.QSY6 * z) * at.gamma**2
        return -c.UNLOADED_RADIUS * c.FNOMIN * c.LMY * r * z**c.QSY7 * (1 + self.q) ** c.QSY8


class Uncombined(MagicFormula):
    """USE_MODE 3: each output is that of its own slip alone. No combined-slip term acts."""

    @cached_property
    def Gx(self) -> Value:
        return 1.0

    @cached_property
    def Gy(self) -> Value:
        return 1.0

    @cached_property
    def Fy(self) -> Value:
        return self.Gy * self.Fy0

    def _equivalent(self, x: Value) -> Value:
        return x

    @property
    def Mz(self) -> Value:
        return self.Mz_without_Fx


class OnEllipse(Uncombined):
    """FE_METHOD of Adams and Chrono: the pure forces shrink onto a friction ellipse."""

    @cached_property
    def _slips(self) -> tuple[Value, Value]:
        """The slip and the sine of the slip angle, each from where its force is zero."""
        x = self.longitudinal
        return self.at.kappa + x.H + x.V / (x.K + TINY), np.sin(self.a + self.residual_shift)

    @cached_property
    def Gx(self) -> Value:
        return ellipse_share(self.longitudinal, self._slips[0], self.Dy, self._slips[1])

    @cached_property
    def Gy(self) -> Value:
        return ellipse_share(self.lateral, self._slips[1], self.longitudinal.D, self._slips[0])
