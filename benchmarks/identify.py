"""Tyres from a vehicle's log: how right they are, and how quickly they come."""

import sys
import time
import tracemalloc
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

import fitter
from benchmarks import laps, logs, single_track
from benchmarks.harness import OUTSIDE_DATA, Figure, best_time, main
from benchmarks.logs import AXLES
from sample_data import make_log

FERRARI = OUTSIDE_DATA / "logs" / "ferrari_250lm.csv"
FERRARI_BODY = {"mass": 982, "wheelbase": 2.4, "front_share": 1.07 / 2.4}
IAC = OUTSIDE_DATA / "measured" / "iac_putnam_run4_2.csv"
IAC_BODY = {"mass": 790, "wheelbase": 2.981, "front_share": 1.733 / 2.981}
TUM = OUTSIDE_DATA / "logs" / "tum_high_grip.csv"
TUM_BODY = {"mass": 1160, "wheelbase": 2.9, "front_share": 0.483}
DART = {name: OUTSIDE_DATA / "logs" / f"dart_{name}.csv" for name in ("fast", "slow")}
DART_BODY = {"mass": 1.58, "wheelbase": 0.1735, "front_share": 0.536}
KNOWN = ("mass", "wheelbase", "front_share")
CURVES = {
    "lateral": ("cornering_stiffness", "lateral_friction"),
    "longitudinal": ("slip_stiffness", "peak_friction"),
}


def free_run(found, log):
    """Return the simulator's run through a log, and its RMS errors in sideslip and yaw rate."""
    run = fitter.simulate(
        found.front, found.vehicle, trace=log, resolve=found.resolve, estimate_error=False
    )
    logged = np.arctan2(log["lateral_velocity"], log["speed"]), log["yaw_rate"]
    times = log["t"] - log["t"][0]
    ours = [np.interp(times, run.series["time"], run.series[x]) for x in ("sideslip", "yaw_rate")]
    return run, np.degrees(np.sqrt(np.mean((np.array(ours) - logged) ** 2, axis=1)))


def without_vy(log):
    return replace(log, channels={n: x for n, x in log.channels.items() if n != "lateral_velocity"})


def ferrari():
    early, late = (fitter.read_log(FERRARI, where=f"t {side} 385")[0] for side in ("<", ">="))
    cases = {
        "": (early, 0.35, 1.24),
        " with no vy": (without_vy(early), 0.45, 1.3),
    }
    errors = {}
    for label, (log, most_sideslip, most_yaw_rate) in cases.items():
        found = fitter.identify(log, {"body": FERRARI_BODY})
        run, errors[label] = free_run(found, late)
        on_bounds = sum(
            np.isclose(fit.coefficients[name], (k.lower, k.upper), atol=0.01).any()
            for fit in (found.front, found.rear)
            for name in fit.intervals
            for k in [fit.tyre.definition.declared[name]]
        )
        yield Figure(f"Ferrari{label}: sideslip [°]", errors[label][0], at_most=most_sideslip)
        yield Figure(f"Ferrari{label}: yaw rate [°/s]", errors[label][1], at_most=most_yaw_rate)
        yield Figure(
            f"Ferrari{label}: spins, and coefficients on a bound", run.spun + on_bounds, at_most=0
        )

    theirs = single_track.errors(single_track.identify(early, FERRARI_BODY), late, FERRARI_BODY)
    slow = best_time(lambda: single_track.identify(early, FERRARI_BODY), 2)
    quick = best_time(lambda: fitter.identify(early, {"body": FERRARI_BODY}), 5)
    detail = f"{quick:.2f} s against {slow:.2f} s"
    yield Figure("Speed over SciPy around a single track", slow / quick, at_least=5, detail=detail)
    detail = f"theirs are {theirs[0]:.3f}° and {theirs[1]:.3f} °/s"
    yield Figure("Held-out error over its", max(errors[""] / theirs), at_most=1, detail=detail)


def rolling_splits():
    """The Ferrari is fitted up to each time [s], and run freely through the rest."""
    errors = {"": [], " with no vy": []}
    for end in 270, 300, 340, 385, 430:
        early, late = (fitter.read_log(FERRARI, where=f"t {x} {end}")[0] for x in ("<", ">="))
        for own, log in zip(errors.values(), (early, without_vy(early)), strict=True):
            own.append(free_run(fitter.identify(log, {"body": FERRARI_BODY}), late)[1])
    for (label, own), most in zip(errors.items(), (0.41, 0.55), strict=True):
        for what, found, limit in zip(
            ("sideslip [°]", "yaw rate [°/s]"),
            np.transpose(own),
            (most, None if label else 1.35),
            strict=True,
        ):
            detail = " ".join(f"{x:.2f}" for x in found)
            name = f"Ferrari{label}, five splits: worst {what}"
            yield Figure(name, found.max(), at_most=limit, detail=detail)


def dart_errors(found, path):
    """Return the RMS errors of a free run: of the marker's sideslip [°] and the yaw rate [°/s].

    The truth is the raw pose differenced over 0.1 s, wherever the car moves at over 0.5 m/s.
    """
    raw = pd.read_csv(path)
    times, heading = raw["vicon time"].to_numpy(), np.unwrap(raw["vicon yaw"])
    place = (raw["vicon x"] + 1j * raw["vicon y"]).to_numpy()
    velocity, yaw_rate = ((x[10:] - x[:-10]) / (times[10:] - times[:-10]) for x in (place, heading))
    velocity = velocity * np.exp(-1j * heading[5:-5])
    series = fitter.simulate(
        found.front, found.vehicle, trace=path, resolve=found.resolve, estimate_error=False
    ).series
    ours = [
        np.interp(times[5:-5] - times[0], series["time"], series[x])
        for x in ("sideslip", "yaw_rate")
    ]
    misses = (np.array(ours) - (np.angle(velocity), yaw_rate))[:, velocity.real > 0.5]
    return np.degrees(np.sqrt(np.mean(misses**2, axis=1)))


def dart():
    fast, slow = (fitter.identify(path, {"body": DART_BODY}) for path in DART.values())
    sideslip, yaw_rate = dart_errors(fast, DART["slow"])
    yield Figure("DART, the fast log's fit on the slow: sideslip [°]", sideslip, at_most=0.9)
    yield Figure("DART, the fast log's fit on the slow: yaw rate [°/s]", yaw_rate, at_most=9)
    for axle in AXLES:
        one, other = (getattr(x, axle).characteristics["cornering_stiffness"] for x in (fast, slow))
        reach = np.hypot(one.high - one.value, other.high - other.value)
        detail = " and ".join(f"{x.value:.1f} ({x.low:.1f} to {x.high:.1f})" for x in (one, other))
        name = f"DART, {axle} stiffnesses: gap over its 95 % interval"
        yield Figure(name, abs(one.value - other.value) / reach, at_most=1, detail=detail)


def tum():
    found = fitter.identify(TUM, {"body": TUM_BODY}, rate="125Hz")
    for axle in AXLES:
        peak = getattr(found, axle).characteristics["lateral_friction"]
        reached = 0.0 if peak.extrapolated else peak.value
        yield Figure(f"TUM: {axle} peak, as reached", reached, at_least=1.25, at_most=1.45)


def banks():
    """Ovals and circuits. Seeds under 110 served for choices."""
    cases = {
        "no lean": (0.0, {}, []),
        "no lean, and that is stated": (0.0, {"roll_per_g": 0}, []),
        "the same with no sideslip": (0.0, {"roll_per_g": 0}, ["sideslip [rad]"]),
        "a lean of 2.3° that is stated": (0.04, {"roll_per_g": 0.04}, []),
        "a lean of 2.3° that is not": (0.04, {}, []),
    }
    roads = list(product((laps.OVAL, laps.CIRCUIT), np.radians([0, 3, 6, 12, 20])))
    for label, (lean, stated, dropped) in cases.items():
        claimed = []
        for seed, (turns, bank) in enumerate(roads, 200):
            log = laps.laps(seed, turns=turns, bank=bank, grade=0.03, body_roll=lean)
            log = log.drop(columns=["roll [rad]", *dropped])
            found = fitter.identify(log, {"body": laps.BODY | stated})
            for axle, true in zip(AXLES, laps.PEAK, strict=True):
                peak = getattr(found, axle).characteristics["lateral_friction"]
                if peak.value:
                    claimed.append((100 * abs(peak.value / true - 1), peak.low < true < peak.high))
        sizes, covered = np.transpose(claimed)
        detail = f"{len(sizes)} of {2 * len(roads)} claimed; {np.sum(sizes <= 5)} within 5 %"
        detail += f"; {covered.sum():.0f} covered"
        yield Figure(f"Banks to 20°, {label}: worst peak [%]", sizes.max(), None, 5, detail)


def fades(count=10):
    """Ten laps, with a sideslip in every second log."""
    for fade, least, most in (0.03, count, None), (0.0, None, 0):
        named, sizes = 0, []
        for seed in range(100, 100 + count):
            log = laps.laps(seed, count=10, turns=laps.CIRCUIT, fade=(fade, fade))
            dropped = ["roll [rad]", *["sideslip [rad]"] * (seed % 2)]
            found = fitter.identify(log.drop(columns=dropped), {"body": laps.BODY})
            named += any(finding.code == "fade" for finding in found.findings)
            sizes.append(100 * (1 - found.laps[-1].front.value / found.laps[0].front.value))
        detail = f"the front loses {min(sizes):.1f} to {max(sizes):.1f} % from first lap to last"
        yield Figure(f"Fade of {fade:.0%}: found in so many of {count}", named, least, most, detail)


def iac():
    found = fitter.identify(IAC, {"body": IAC_BODY})
    sets = found.front, found.rear
    peaks = [fit.characteristics.get(names[1]) for fit in sets for names in CURVES.values()]
    claims = sum(bool(peak and peak.value) for peak in peaks)
    claims += sum(fit.verdict == "good" for fit in sets)
    yield Figure("IAC: good sets and claimed peaks", claims, at_most=0, detail=found.verdict)
    (log,) = fitter.read_log(IAC)
    early, late = (log.keep(side * (log["t"] - log["t"][0] - 350) > 0, "split") for side in (-1, 1))
    _, (sideslip, yaw_rate) = free_run(fitter.identify(early, {"body": IAC_BODY}), late)
    logged = np.array([late["lateral_velocity"] / late["speed"], late["yaw_rate"]])
    sizes = np.degrees(np.sqrt(np.mean(logged**2, axis=1)))
    yield Figure("IAC, after 350 s: sideslip [°]", sideslip, detail=f"its RMS is {sizes[0]:.2f}")
    yield Figure("IAC, after 350 s: yaw rate [°/s]", yaw_rate, detail=f"its RMS is {sizes[1]:.1f}")


def compared(found, truth, names):
    """Yield the error of each true figure, and whether its interval covers it."""
    for axle in AXLES:
        for name in (name for name in names if name in truth[axle]):
            figure, true = getattr(found, axle).characteristics[name], truth[axle][name]
            error = abs((figure.value or 0) / true - 1)
            yield error, (figure.low or 0) <= true <= (figure.high or np.inf)


def multi_body():
    """At their tyre's own grip, their cars lift a wheel before they slide.

    A set's stiffness is its tangent at zero, and the truth is a line through the curve's first
    part. The last figure reads that same line off the set's curve.
    """
    errors, slopes, slips = [], [], np.linspace(0, 0.05, 501)
    for number, grip in (1, 0.75), (2, 0.8), (3, 0.6):
        vehicle, runs, truth = logs.multi_body_car(number, grip)
        rng = np.random.default_rng(number)
        log = make_log.logged(runs, rng, **logs.faults(rng, vehicle["body"]["wheelbase"]))
        found = fitter.identify(log, vehicle)
        errors.append([[x for x, _ in compared(found, truth, [n])] for n in CURVES["lateral"]])
        for axle in AXLES:
            tyre = getattr(found, axle).tyre
            friction = -tyre.fy(slips, tyre.nominal_load) / tyre.nominal_load
            slope = logs.gentle_slope(slips, friction, grip)
            slopes.append(100 * (slope / truth[axle]["cornering_stiffness"] - 1))
    for figure, own in zip(("stiffness", "peak"), zip(*errors, strict=True), strict=True):
        every = 100 * np.concatenate(own)
        detail = " ".join(f"{x:.1f}" for x in every)
        yield Figure(f"Multi-body cars: worst {figure} [%]", every.max(), at_most=5, detail=detail)
    detail = " ".join(f"{x:+.1f}" for x in slopes)
    yield Figure(
        "Multi-body cars: worst slope, read alike [%]", max(map(abs, slopes)), detail=detail
    )


def _car(rng):
    car, runs, truth = logs.random_car(rng)
    log = make_log.logged(runs, rng, **logs.faults(rng, car["body"]["wheelbase"]))
    return {"body": {name: car["body"][name] for name in KNOWN}}, log, truth


def _random(label, draw, seeds):
    results = {curve: [] for curve in CURVES}
    for seed in seeds:
        vehicle, log, truth = draw(np.random.default_rng(seed))
        found = fitter.identify(log, vehicle)
        for curve, names in CURVES.items():
            results[curve] += compared(found, truth, names)
    for curve, found in results.items():
        errors, covered = np.array(found).T
        detail = f"{len(errors)} of {4 * len(seeds)} reached; median {np.median(errors):.1%}"
        yield Figure(f"{label}, {curve}: within 3 %", np.mean(errors < 0.03), 0.9, detail=detail)
        yield Figure(f"{label}, {curve}: intervals cover", covered.mean(), at_least=0.9)


def random_cars():
    """Seeds under 100 served to choose the priors, here and in `any_size`, as did 1000 to 1039."""
    return _random("Random cars", _car, range(100, 150))


def any_size():
    return _random("From 1:43 to a truck", logs.any_vehicle, range(2000, 2100))


def growth():
    """The same laps over and over, with fresh noise, at 50 rows a second."""
    runs = make_log.drive(
        make_log.CAR, make_log.FRONT, make_log.REAR, make_log.manoeuvres(1.55, 1.3)
    )
    lap, costs = sum(run["time"][-1] for run in runs), []
    for hours in 1, 10:
        laps = runs * round(hours * 3600 / lap)
        (log,) = fitter.read_log(make_log.logged(laps, np.random.default_rng(0), rate=50))
        tracemalloc.start()
        start = time.process_time()
        fitter.identify(log, make_log.HERE / "track_car.toml")
        costs.append((time.process_time() - start, tracemalloc.get_traced_memory()[1] / 1e6))
        tracemalloc.stop()
    for what, unit, (one, ten) in zip(
        ("time", "memory"), ("s", "MB"), np.transpose(costs), strict=True
    ):
        detail = f"{ten:.0f} {unit} against {one:.0f} {unit}"
        yield Figure(f"Ten hours over one: {what}", ten / one, at_most=12, detail=detail)


def measure():
    """Run every part, or those named: `python -m benchmarks.identify dart banks`."""
    real = (ferrari, rolling_splits, dart, tum, iac) if FERRARI.exists() else ()
    for part in (*real, multi_body, banks, fades, random_cars, any_size, growth):
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            yield from part()


if __name__ == "__main__":
    main(measure)
