"""As much of a Keithley 2400 as a gate needs. Run it to serve one with 10 MOhm on its terminals."""

import re
import time
from collections import deque
from contextlib import suppress

from labrc.bench.clock import RealClock
from labrc_instruments.emulation.sockets import SocketServer
from labrc_instruments.emulation.wire import Emulator
from labrc_instruments.keithley.loads import Resistor

# The value after a reset, and for a number the least and the greatest.
SETTINGS = {
    "FORM:ELEM": ("VOLT,CURR,RES,TIME,STAT",),
    "OUTP": (0, 0, 1),
    "OUTP:SMOD": ("NORM",),
    "SOUR:FUNC": ("VOLT",),
    "SOUR:VOLT": (0, -210, 210),
    "SOUR:VOLT:RANG": (21, -210, 210),
    "SENS:CURR:PROT": (105e-6, 1e-9, 1.05),
    "SENS:CURR:NPLC": (1, 0.01, 10),
}


def short_form(header):
    """A SCPI word is cut to four letters, or to three if the fourth is a vowel."""
    return re.sub(r"([A-Z]{3})(?:[AEIOU][A-Z]+|([A-Z])[A-Z]*)", r"\1\2", header.lstrip(":"))


class Emulated2400(Emulator):
    def __init__(self, clock, load):
        super().__init__(clock)
        self.load = load
        self.settings = {name: row[0] for name, row in SETTINGS.items()}
        self.errors = deque()

    def respond(self, line):
        spelt, _, argument = line.strip().upper().partition(" ")
        header = short_form(spelt)
        if header == "*IDN?":
            yield "KEITHLEY INSTRUMENTS INC.,MODEL 2400,emulated,C32"
        elif header == "SYST:ERR?":
            yield self.errors.popleft() if self.errors else '0,"No error"'
        elif header == "MEAS:CURR?":
            # As the manual warns, this query switches the output on.
            self.change("OUTP", "1")
            yield self.settings["SENS:CURR:NPLC"] / 50
            amps, volts = self.load.measure(self.time_s, four_wire=False)
            yield ",".join(f"{value:+.6E}" for value in (volts, amps, 9.91e37, self.time_s, 0))
        elif header in SETTINGS:
            self.change(header, argument)
        elif header[:-1] in SETTINGS and header.endswith("?"):
            yield str(self.settings[header[:-1]])
        else:
            self.errors.append('-113,"Undefined header"')

    def change(self, header, argument):
        _, *bounds = SETTINGS[header]
        if not bounds:
            self.settings[header] = short_form(argument)
        elif bounds[0] <= float(argument) <= bounds[1]:
            self.settings[header] = float(argument)
        else:
            self.errors.append('-222,"Parameter data out of range"')
        off_v = None if self.settings["OUTP:SMOD"] == "HIMP" else 0.0
        volts = self.settings["SOUR:VOLT"] if self.settings["OUTP"] else off_v
        self.load.apply(self.time_s, volts, self.settings["SENS:CURR:PROT"])


if __name__ == "__main__":
    with SocketServer({"2400": Emulated2400(RealClock(), Resistor(10e6))}) as server:
        print(server.addresses["2400"], flush=True)
        with suppress(KeyboardInterrupt):
            while True:
                time.sleep(1)
