"""Writes one table of slip, load and force in each format that is read."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

from benchmarks.reading import messy_text


def _matlab_7_3(frame: pd.DataFrame, path: Path) -> None:
    with h5py.File(path, "w", userblock_size=512) as file:
        for name in frame:
            dataset = file.create_dataset(name, data=frame[name].to_numpy()[None])
            dataset.attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def _lines(*header: str, form: str):
    return lambda frame, path: np.savetxt(path, frame, form, header="\n".join(header), comments="")


_CHANNELS = (f"{key:<40}{unit}" for key, unit in (("LONGSLIP", "-"), ("FZH", "N"), ("FXH", "N")))

WRITERS = {
    "clean.csv": lambda frame, path: frame.to_csv(path, index=False),
    "messy.csv": lambda frame, path: path.write_bytes(messy_text(frame).encode("cp1252")),
    "utf16.tsv": lambda frame, path: frame.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "consortium.dat": _lines(
        "A run; synthetic", "SL\tFZ\tFX", "none\tN\tN", form="%.5f\t%.1f\t%.1f"
    ),
    "fem.txt": _lines("** FEM report", "   slip   Fz [N]   Fx [N]", form="%15.6E"),
    "tydex.tdx": _lines("**HEADER", "**MEASURCHANNELS", *_CHANNELS, "**MEASURDATA", form="%.5f"),
    "v5.mat": lambda frame, path: savemat(path, {name: frame[name].to_numpy() for name in frame}),
    "v73.mat": _matlab_7_3,
    "book.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "table.parquet": lambda frame, path: frame.to_parquet(path),
}
