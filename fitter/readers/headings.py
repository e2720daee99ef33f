"""The usual names of each quantity, and how a column heading is taken apart."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from fitter.units import everyday_unit, si_unit_of

# Best first: where a file has two names of one quantity, the earlier one is read. Letter case,
# blanks and punctuation do not count. After a colon stands what the name says of the definition.
NAMES = {
    "kappa:kappa": "kappa, κ, kappa x, SL, LONGSLIP",
    "kappa": """longitudinal slip, longitudinal slip ratio, slip ratio, long slip, long slip ratio,
        lon slip, LSR, slip, wheel slip, slip x, x slip, slip long, slip rate, slippage, sx, lambda,
        λ, SR, Schlupf, Längsschlupf, Umfangsschlupf, Radschlupf, Reifenschlupf, проскальзывание,
        скольжение, продольное проскальзывание, продольное скольжение, коэффициент проскальзывания,
        коэффициент скольжения, относительное проскальзывание, относительное скольжение,
        коэффициент продольного скольжения, 滑移率, 纵向滑移率, 纵向滑移, 滑移, 滑动率, s, k""",
    "kappa:driving": """driving slip, drive slip, slip driving, driving slip ratio, traction slip,
        travel reduction, travel reduction ratio, Antriebsschlupf, Treibschlupf, буксование,
        коэффициент буксования, буксование δ, коэффициент буксования δ,
        滑转率, 驱动滑移率, 驱动滑转率""",
    "kappa:braking": """braking slip, brake slip, slip braking, braking slip ratio, skid,
        brake slip ratio, skid ratio, Bremsschlupf, тормозное скольжение, юз, 制动滑移率""",
    "Fz": """Fz, FZW, FZH, FZC, vertical load, normal load, wheel load, load, vertical force,
        normal force, force z, Fn, test load, applied load, Radlast, Last, Prüflast,
        Normalkraft, Aufstandskraft, Radaufstandskraft,
        Vertikalkraft, Vertikallast, Hochkraft, нагрузка, вертикальная нагрузка, нагрузка на колесо,
        нормальная нагрузка, вертикальная сила, нормальная сила, нормальная реакция,
        вертикальная реакция, Rz, Pz, Gк, 垂直载荷, 垂向载荷, 法向载荷, 载荷, 负荷, 垂直负荷, 轮荷,
        垂向力, 垂直力, 法向力, W""",
    "Fx": """Fx, FXW, FXH, FXC, Fx0, longitudinal force, long force, force x, tractive force,
        traction force, driving force, drive force, tractive effort, drawbar pull, net traction,
        traction, friction force, force, pull, Längskraft, Umfangskraft, Antriebskraft, Zugkraft,
        Triebkraft, Kraft, продольная сила, продольная реакция, сила тяги, тяговая сила,
        тяговое усилие, касательная сила, касательная реакция, сила сцепления, сила, тяга, Rx, Px,
        纵向力, 驱动力, 牵引力, 挂钩牵引力, 切向力, 力, F""",
    "Fx:braking": "braking force, brake force, Bremskraft, тормозная сила, 制动力",
    "mu": """mu, μ, mu x, μx, friction coefficient, coefficient of friction, friction coeff,
        friction coef, friction, longitudinal friction, longitudinal friction coefficient, cof,
        Fx/Fz, normalised force, normalized force, traction coefficient, adhesion coefficient,
        net traction ratio, drawbar pull coefficient, adhesion, grip, Reibwert, Reibbeiwert,
        Reibungskoeffizient, Reibkoeffizient, Reibungszahl, Reibungsbeiwert, Reibung, Kraftschluss,
        Kraftschlussbeiwert, Haftbeiwert, mue, mü, коэффициент сцепления, коэф сцепления,
        коэффициент трения, коэф трения, коэффициент продольной силы, коэффициент тяги, сцепление,
        коэффициент продольного сцепления, трение, φ, φx, 附着系数, 纵向附着系数, 摩擦系数,
        纵向力系数, 牵引系数""",
    "mu:braking": """braking force coefficient, brake force coefficient, braking coefficient,
        braking friction, mu brake, mu braking, BFC, 制动力系数""",
    "alpha": """alpha, α, SA, SLIPANGL, slip angle, side slip angle, lateral slip angle,
        Schräglaufwinkel, Schräglauf, угол увода, угол бокового увода, увод, 侧偏角""",
    "gamma": """gamma, γ, IA, INCLANGL, camber, camber angle, inclination, inclination angle,
        Sturz, Sturzwinkel, развал, угол развала, 外倾角, 侧倾角""",
    "mu_y": """mu y, μy, Fy/Fz, lateral friction, lateral friction coefficient, side friction,
        side force coefficient, lateral force coefficient, SFC, Seitenkraftbeiwert, φy,
        коэффициент поперечного сцепления, 侧向附着系数, 横向附着系数""",
    "Fy": """Fy, FYW, FYH, FYC, Fy0, lateral force, lat force, side force, cornering force, force y,
        Seitenkraft, Querkraft, боковая сила, боковая реакция, поперечная сила, Ry, 侧向力,
        侧偏力, 横向力""",
    "Mz": """Mz, MZW, MZC, aligning moment, aligning torque, self aligning torque,
        self aligning moment, Rückstellmoment, стабилизирующий момент, 回正力矩""",
    "Mz:hub": "MZH",
    "Mx": "Mx, MXW, overturning moment, Kippmoment, опрокидывающий момент, 翻转力矩",
    "My": """My, MYW, rolling resistance moment, Rollwiderstandsmoment,
        момент сопротивления качению, 滚动阻力矩""",
    "p": """p, INFLPRES, pressure, inflation pressure, inflation, Druck, Fülldruck, Luftdruck,
        Reifendruck, давление, давление в шине, давление воздуха, 胎压, 气压, 充气压力""",
    "Vx": """Vx, V, LONGVEL, TRAJVELW, road speed, vehicle speed, belt speed, drum speed,
        ground speed, forward speed, speed, velocity, Geschwindigkeit, Fahrgeschwindigkeit,
        Fahrzeuggeschwindigkeit, скорость, скорость движения, 车速, 速度, longitudinal velocity,
        longitudinal speed, car speed, vCar, vel x, velocity x, linear x, corr speed, GPS speed,
        vel""",
    "wheel_speed": """wheel speed, WHROTSPD, omega, ω, angular speed, angular velocity, spin rate,
        wheel angular speed, rotational speed, wheel rpm, rpm, Raddrehzahl, Drehzahl,
        Radgeschwindigkeit, Winkelgeschwindigkeit, угловая скорость, частота вращения,
        скорость колеса, 轮速, 车轮转速, 转速, 角速度, N""",
    "t": """t, time, ET, RUNTIME, elapsed time, timestamp, timestamps, tout, session time,
        date time, clock, time of day, Zeit, Uhrzeit, время, 时间""",
    "loaded_radius": "loaded radius, RL, DSTGRWHC, статический радиус, 负荷半径",
    "effective_radius": """effective radius, RE, effective rolling radius, rolling radius, EFFRADIU,
        Abrollradius, Rollradius, rdyn, dynamischer Radius, радиус качения, 滚动半径""",
    "radius": "wheel radius, radius, R, Radradius, радиус, радиус колеса, 车轮半径, 半径",
    "temperature": """tread temperature, TSTC, TRDTEMP, tread temp, T tread,
        tyre surface temperature, tire surface temperature,
        temperature, temp, Laufflächentemperatur, Reifentemperatur, Temperatur,
        температура протектора, температура, 胎面温度, 温度""",
    "weight": "weight, weights, row weight",
    "sweep": "sweep, sweep number, sweep id",
    "surface": "surface, road surface, TRCKSURF, Fahrbahn, Belag, покрытие, поверхность, 路面",
    "tyre": "tyre, tire, tyre id, tire id, IDENTITY, Reifen, шина, 轮胎",
    "size": "size, Größe, Reifengröße, размер, типоразмер, 规格",
}
_CORNERS = {
    "fl": "FL, LF, front left, left front, VL",
    "fr": "FR, RF, front right, right front, VR",
    "rl": "RL, LR, rear left, left rear, HL",
    "rr": "RR, rear right, right rear, HR",
}
_OF_A_WHEEL = """wheel speed {}, {} wheel speed, tread speed {}, wheel {}, whl spd {}, wheel spd {},
    WS {}, WSS {}, omega {}, vWheel {}, nWheel {}, speed {}, {} speed, Raddrehzahl {},
    wheel angular speed {}, wheel angular velocity {}, wheel rot speed {}"""
_VEHICLE_NAMES = {
    "lateral_velocity": "vy, lateral velocity, lateral speed, vel y, velocity y, linear y, v lat",
    "sideslip": """sideslip, beta, β, body slip angle, body slip,
        vehicle slip angle, drift angle, Schwimmwinkel, 质心侧偏角""",
    "yaw_rate": """yaw rate, yaw velocity, chassis yaw rate, gyro yaw velocity, gyro yaw, gyro z,
        nYaw, psi dot, dpsi, omega z, wz, angular velocity z, angular z, GPS gyro, Gierrate,
        Giergeschwindigkeit, скорость рыскания, 横摆角速度, w IMU, IMU w""",
    "steer": """steer, delta, δ, delta f, road wheel angle, front wheel angle, wheel steer angle,
        delta wheel, Radlenkwinkel, угол поворота колёс, 前轮转角""",
    "steer:either": """steering angle, steer angle, steered angle, steering, steering pos,
        steering position, aSteer, Lenkwinkel, 转向角""",
    "steering_wheel": """steering wheel, steering wheel angle, hand wheel angle, SWA,
        aSteeringWheel, Lenkradwinkel, угол поворота руля, 方向盘转角""",
    "steer_command": """steer command, steering command, steer input, steering input, steer pwm,
        steering pwm, steering servo, servo, servo position, servo command""",
    "ax": """ax, axCG, longitudinal acceleration, long acc, long accel, lon acc, acc x, accel x,
        acceleration x, acc long, accel long, accel lon, G force long, G long, G lon, long G,
        CG accel longitudinal, inline acc, linear acceleration x, GPS LonAcc,
        Längsbeschleunigung, продольное ускорение, 纵向加速度, acceleration""",
    "ay": """ay, ayCG, lateral acceleration, lat acc, lat accel, acc y, accel y, acceleration y,
        acc lat, accel lat, G force lat, G lat, lat G, CG accel lateral, lateral acc,
        linear acceleration y, GPS LatAcc, Querbeschleunigung, боковое ускорение, 侧向加速度""",
    **{
        f"wheel_speed_{wheel}": ",".join(_OF_A_WHEEL.replace("{}", x) for x in names.split(","))
        for wheel, names in _CORNERS.items()
    },
    "throttle": """throttle, throttle pedal, throttle ped, accelerator, accelerator pedal, PPS,
        throttle position, throttle pos, TPS, Gaspedal, Fahrpedal""",
    "brake": "brake, brake pedal, brake ped, brake position, brake pos, Bremspedal",
    "brake_pressure": """brake pressure, brake press, brake pres, brake pressure front,
        brake pres front, front brake pressure, pBrakeF, Bremsdruck""",
    "gear": "gear, Gang",
}
_PLACE_NAMES = {
    "x": "position x, pos x, x position, x pos, pose x, easting, x",
    "y": "position y, pos y, y position, y pos, pose y, northing, y",
    "latitude": "latitude, lat, Breitengrad",
    "longitude": "longitude, lon, lng, GPS long, Längengrad",
    "heading": """pose orientation yaw, heading, true heading, yaw angle, yaw, psi, ψ, pose theta,
        orientation yaw, Gierwinkel""",
    "roll": "roll, roll angle, pose orientation roll, orientation roll, Wankwinkel",
    "lap": "lap, lap number, lap count, lap counter, Runde",
}
_TRACK_NAMES = {
    "distance": "distance, lap distance, dist, arc length, station, sLap, Strecke, Weg",
    "curvature": "curvature, path curvature, curv, Krümmung",
}
NAMES |= _VEHICLE_NAMES | _PLACE_NAMES | _TRACK_NAMES
TRACK_QUANTITIES = tuple(_TRACK_NAMES)
"""The quantities that are read only from a track."""
TELLING_QUANTITIES = tuple(dict.fromkeys(entry.partition(":")[0] for entry in _VEHICLE_NAMES))
"""The quantities that mark a table as a vehicle's log. Any table may have an `x` and a `y`."""
VEHICLE_QUANTITIES = (*TELLING_QUANTITIES, *_PLACE_NAMES)
"""The quantities that are read only from a vehicle's log."""
LABELS = ("surface", "tyre", "size")
"""The quantities that are text."""
SLIPS = ("kappa", "alpha", "wheel_speed")
"""The quantities that can give the abscissa of a curve."""

_MEASURED = frozenset(["meas", "measured", "actual", "act", "feedback", "fbk", "ist", "факт"])
_SET_POINT = frozenset(
    ["set", "setpoint", "target", "demand", "cmd", "command", "commanded", "desired", "soll"]
)
_SENSORS = frozenset(
    {"imu", "ins", "gps", "gnss", "rtk", "vicon", "mocap", "optitrack", "qualisys", "odom"}
    | {"odometry", "encoder", "can", "ecu", "esp", "ekf", "filtered", "filt", "cg", "cog"}
)
_FILLERS = _MEASURED | _SET_POINT | {"tyre", "tire", "value", "values", "in", "of", "total"}
_BRACKETS = re.compile(r"\[([^\[\]]*)\]|\(([^()]*)\)|\{([^{}]*)\}|<([^<>]*)>")
_QUALIFIER = re.compile(r"(?i)=\s*\d|\d\s*(k?n|к?н|kgf?|lbf?s?)$")
# What a name means when its unit says so: `Slip [deg]`, `Weight [kg]`, `Speed [rpm]`, `T [°C]`.
_BY_UNIT: dict[tuple[str | None, str | None], str] = {
    ("kappa", "rad"): "alpha",
    ("weight", "N"): "Fz",
    ("Vx", "rad/s"): "wheel_speed",
    ("radius", "rad/s"): "yaw_rate",
    ("heading", "rad/s"): "yaw_rate",
    ("latitude", "m/s^2"): "ay",
    ("longitude", "m/s^2"): "ax",
    ("brake", "Pa"): "brake_pressure",
    ("t", "degC"): "temperature",
}
_LONGEST_HEADING = 200
_LAST_RESORT = 10_000  # Added to a name's rank, it loses to every other name.


class Heading(NamedTuple):
    """What a column's heading says."""

    name: str
    """The heading without its unit."""
    unit: str | None = None
    quantity: str | None = None
    definition: str | None = None
    rank: int = 0
    """The lower, the better a name for the quantity."""
    is_command: bool = False
    """True for what was asked of a machine, and not measured on it."""

    def commanded(self) -> "Heading":
        return self._replace(rank=self.rank + _LAST_RESORT // 2, is_command=True)


def words(text: str) -> list[str]:
    """Return the words of a name, in one letter case and without umlauts."""
    text = unicodedata.normalize("NFKC", text).casefold()
    for letter, spelling in ("ä", "ae"), ("ö", "oe"), ("ü", "ue"), ("ё", "е"):
        text = text.replace(letter, spelling)
    return re.findall(r"[^\W_]+", text)


def key(text: str) -> str:
    """Return what two spellings of one name have in common."""
    return "".join(words(text))


class _Meaning(NamedTuple):
    """What a name says, without its unit. The fields are those of a `Heading`."""

    quantity: str
    definition: str | None
    rank: int
    is_command: bool = False


def _index() -> dict[str, _Meaning]:
    index: dict[str, _Meaning] = {}
    for entry, names in NAMES.items():
        quantity, _, definition = entry.partition(":")
        for name in map(key, names.split(",")):
            # A lone letter could be anything, so any other name wins over it.
            doubtful = len(name) == 1 and name.isascii()
            rank = len(index) + _LAST_RESORT * doubtful
            index[name] = _Meaning(quantity, definition or None, rank)
    return index


_INDEX = _index()


def _look_up(name: str) -> _Meaning | None:
    """Return what a name means. What was measured outranks a set point."""
    said = words(name)
    found = _INDEX.get("".join(said))
    parts = [
        word for word in words(re.sub(r"(?i)set[ _-]point", "set", name)) if word not in _FILLERS
    ]
    found = found or _INDEX.get("".join(parts))
    # A name beside its symbol, as in "Radlast Fz".
    for cut in range(1, min(len(parts), 5) if not found else 0):
        left, right = _INDEX.get("".join(parts[:cut])), _INDEX.get("".join(parts[cut:]))
        if left and right and left.quantity == right.quantity:
            definition = left.definition or right.definition
            found = _Meaning(left.quantity, definition, min(left.rank, right.rank))
            break
    # A logger's path, as in "/imu/angular_velocity.z". The "Fz" of "My/Fz" is no such name.
    steps = re.split(r"[/.:\\]", name)
    tails = (key("".join(steps[first:])) for first in range(1, len(steps)))
    # INCA puts the device after the name, as in "YawRate\CAN:1".
    for part in (*tails, key(name.partition("\\")[0])):
        last = None if found or len(part) < 2 else _INDEX.get(part)
        if last and last.quantity in ("Vx", *VEHICLE_QUANTITIES):
            found = last
    # The sensor beside the name, as in "vicon x" or "acc x (IMU)".
    bare = None if found else _INDEX.get("".join(word for word in parts if word not in _SENSORS))
    if bare and bare.quantity in ("t", "Vx", *VEHICLE_QUANTITIES):
        found = bare._replace(rank=bare.rank + len(_INDEX))
    if found is None:
        return None
    is_set, is_measured = (not kind.isdisjoint(said) for kind in (_SET_POINT, _MEASURED))
    rank = found.rank + _LAST_RESORT // 2 * (is_set - is_measured)
    return found._replace(rank=rank, is_command=is_set)


@lru_cache(maxsize=4096)
def parse_heading(text: str, unit: str | None = None) -> Heading:
    """Take apart a heading such as `Fz [kN]`, `FX (lbf)`, `Нагрузка, Н` or `load_kN`.

    `unit` is one given elsewhere. A dash there is only a blank if the heading has a unit.
    """
    heading = _take_apart(text)
    if unit and not (heading.unit and everyday_unit(unit) == ("-", 1.0)):
        heading = heading._replace(unit=unit)
    if other := _BY_UNIT.get((heading.quantity, si_unit_of(heading.unit))):
        return heading._replace(quantity=other, definition=None, rank=heading.rank + len(_INDEX))
    return heading


def _take_apart(text: str) -> Heading:
    text = unicodedata.normalize("NFKC", text[:_LONGEST_HEADING]).strip().lstrip("#!$* ")
    text = text[1:].strip() if text.startswith("%") and len(text) > 1 else text
    name, unit = text, None
    if brackets := list(_BRACKETS.finditer(text)):
        inside = ["".join(filter(None, match.groups())).strip() for match in brackets]
        if any(_QUALIFIER.search(x) for x in inside):  # "Fx (4 kN)" is only a part of Fx.
            return Heading(text)
        name = _BRACKETS.sub(" ", text).strip()
        remarks = [x for x in inside if x and not everyday_unit(x) and _look_up(x)]
        units = [x for x in inside if x and x not in remarks]
        unit = next(filter(everyday_unit, units), units[-1] if units else None)
        for remark in inside:  # "Slip (kappa)", "Slip (braking)"
            if (
                key(remark)
                and not everyday_unit(remark)
                and (found := _look_up(f"{name} {remark}"))
            ):
                return Heading(name, None if unit == remark else unit, *found)
    if not text.endswith("%") and (found := _look_up(name)) and not _ends_in_unit(name):
        return Heading(name, unit, *found)
    for match in re.finditer(r"[\s_,/.-]+|(?=[%°])", name if unit is None else ""):
        stem, tail = name[: match.start()], name[match.end() :]
        per_second = re.sub(r"(?i)_?p(?:er)?_?(?=s)", "/", tail)  # "mps2", "rad_per_s"
        spellings = (tail, tail.replace("_", "/"), tail.replace("_", ""), per_second)
        known = next(filter(everyday_unit, spellings), tail if "," in match[0] else None)
        if known and (found := _look_up(stem)):
            return Heading(stem, known, *found)
    if found := _look_up(name):
        return Heading(name, unit, *found)
    stem, _, tail = name.rpartition(",")
    return Heading(stem, tail.strip()) if stem and everyday_unit(tail) else Heading(name, unit)


def _ends_in_unit(name: str) -> bool:
    """Tell `RL_in` and `F, N`, whose last word is a unit, from the names `RL` and `Fn`."""
    return bool(re.search(r"[\s_,/](in|N)$", name))
