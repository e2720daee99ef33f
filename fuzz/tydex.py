"""Fuzzes the TYDEX reader: `python -m fuzz.tydex -max_total_time=60`."""

from fuzz.tables import check, fuzz

SEEDS = [
    """**HEADER
**CONSTANTS
INFLPRES  Inflation pressure            bar       2.5
TRCKSURF  Surface                                 asphalt
FZW       Load                          kN        4
**MEASURCHANNELS
! a comment
LONGSLIP  Longitudinal slip             %         1         0         0
FXH       Force                         N         2         1
**MEASURDATA 2
-10 -1900
10 1.9D+03
**END
""",
    """**MEASURCHANNELS
SLIPANGL a deg
INCLANGL b deg 1
FYC c N
FZC d kN
TRDTEMP e deg C
**MEASURDATA
-2 3 2000 4
20
2 3 -2000 4 21
""",
]
WORDS = "**MEASURDATA **CONSTANTS FX FZW MZW WHROTSPD LONGVEL N rad 1 0 -1 1e999 1e308 nan !"

if __name__ == "__main__":
    fuzz(check, SEEDS, WORDS)
