"""One made-up loop, written in the layout of each instrument. Only the layouts are real."""

import numpy as np

from analysis.synthetic import magnetisation, sweep

COERCIVITY_MT, SHIFT_MT = 12.0, 3.0

MT = sweep(50, -50, 50, step=1.0)
OE, TESLA, KA_M = MT * 10, MT / 1000, MT / (0.4 * np.pi)
_RNG = np.random.default_rng(0)
SIGNAL = magnetisation(MT, COERCIVITY_MT, 2.0, SHIFT_MT) + _RNG.normal(0, 0.01, len(MT))
EMU = 1e-5 * (SIGNAL - MT / 40)
NOISE = _RNG.normal(0, 1, len(MT))
COUNT = np.arange(len(MT))


def rows(template, *columns, points=slice(None)):
    chosen = (column[points] for column in columns)
    return "".join(template.format(*values) + "\n" for values in zip(*chosen, strict=True))


def _microsense_rows(field):
    template = "{0:.6E}   -2.731500E+2   0.000000E+0   {1:.6E}   {1:.6E}   {2:.6E}   {3:.6E}   "
    return "".join(
        f"New Section: Section {number}: \n"
        + rows(template, COUNT * 5.0, field, 1e-2 * SIGNAL, EMU, points=points)
        for number, points in enumerate([slice(0, 40), slice(40, 42), slice(42, None)])
    )


_QUANTUM_DESIGN = (
    "[Header]\n; VSM Data File (default extension .dat)\nTITLE,\n"
    "FILEOPENTIME,3540392668.062,03/08/2012,6:24 pm\nINFO,2.5,SAMPLE_MASS\n[Data]\n"
)
_MICROMAG = (
    "MicroMag 2900/3900 Data File (Series 0016.002)\nDirect moment vs. field; Hysteresis loop\n\n"
    "SETTINGS\nMoment range                   +500.0000E-09\nGradient                        1\n"
    'Description                    ""\nNumber of data                  201\n\n'
    "Segment   Averaging      Initial        Field         Final                    Final \n"
    " Number      Time         Field       Increment       Field         Pause      Index \n"
    "             (s)           (T)           (T)           (T)           (s)     \n"
    + "0000001,+100.0000E-03,+50.00000E-03,+1.000000E-03,-50.00000E-03,+1.000000E+00,0000101\n" * 5
    + "\n"
)

# Each of these needs no option, and gives its field in mT.
LAYOUTS = {
    "kerrlab": "Field(mT)\tGrayLevel\t\n"
    + rows("{:.6f} \t {:.6f}", MT, 2000 + 20 * SIGNAL).replace(".", ","),
    "kerrlab with frames": "Field(mT)\tGrayLevel\tFile\n"
    + rows("{:.6f} \t {:.6f} \t image{:04d}.png", MT, 2000 + 20 * SIGNAL, COUNT),
    "commented header": "# Sample\t\t7\n# Hmin (kA/m)\t\t-40.000\n# ------\n"
    "# H (kA/m) \t I (arb.u.)\n" + rows("{:.18e} {:.18e}", KA_M, SIGNAL),
    "numeric settings": " 201  \t 26.9  \t 5  \t 8192 \nHeader:  \t wavelength \t Hz \t Cycles\n"
    "Time(s) \t X Field(A/m) \t Y Field (A/m) \t Kerr (V) \t Ref (V) \t Processed\n"
    + rows(
        " {} \t {:.2f} \t {:.3f} \t {:.4f} \t 0.1 \t {:.3f}",
        COUNT,
        1e3 * KA_M,
        NOISE,
        SIGNAL,
        NOISE,
    ),
    "oxford": "Fri Dec 02 14:06:15 2011\n\n   Time,   H_vsm,   m,   Mvol,   X,   Tsample\n"
    "   (s),   (T),   (emu),   (emu/cc),   (V),   (K)\n\n  6:0  6:0  6:0  6:0  6:0  6:0 \n"
    + rows("{:E} {:E} {:E} --- {:E} 1.0E+01 ", COUNT * 1.0, TESLA, EMU, NOISE),
    "ppms": _QUANTUM_DESIGN
    + "Comment,Time Stamp (sec),Temperature (K),Magnetic Field (Oe),Moment (emu),"
    "M. Std. Err. (emu),M. Raw' (emu),M. Raw\" (emu),AC Moment (emu)\n"
    '"Started, at last",1,300,500,,,,,\n'
    + rows(",{0},300.1,{1},{2},1E-8,{2},{3},", COUNT, OE, EMU, NOISE),
    "mpms3 dc": _QUANTUM_DESIGN
    + "Comment,Time Stamp (sec),Magnetic Field (Oe),Moment (emu),DC Moment Fixed Ctr (emu),"
    "DC Moment Err Fixed Ctr (emu),DC Moment Free Ctr (emu),DC Moment Err Free Ctr (emu),"
    "DC Fixed Fit\n" + rows(",{0},{1},,{2},1E-8,{2},1E-8,0.99", COUNT, OE, EMU),
    "mpms": _QUANTUM_DESIGN
    + "Time,Comment,Field (Oe),Temperature (K),Long Moment (emu),Long Scan Std Dev,"
    "Long Offset (cm),Long Algorithm,Long Reg Fit,Trans Moment (emu),Long Voltage\n"
    + rows("{0},,{1:e},5.0,{2:e},1e-8,{3:e},4,0.98,,{3:e},", COUNT, OE, EMU, NOISE),
    "ppms transport": _QUANTUM_DESIGN
    + "Comment,Time Stamp (sec),Status (code),Temperature (K),Magnetic Field (Oe),"
    "Bridge 1 Excitation (uA),Bridge 1 Std. Dev. (Ohm-m),Bridge 1 Resistance (Ohms)\n"
    + rows(",{},4449,300,{},{:.3f},0.01,{}", COUNT, OE, 100 + NOISE, SIGNAL),
    "lake shore 8600": "#SAMPLE SETTINGS,,,,,\nVolume [cm^3]: 1,,,,,\nSTART TIME: 08/11/2021,,,,,\n"
    "##DATA TABLE Moment (m) [emu] vs Field [Oe],,,,,\n"
    "Step,Field [Oe],Moment (m) [emu],Time Stamp [s],Field Status,Moment (m) Status\n"
    + rows("2,{},{:.3E},{},GOOD,GOOD", OE, EMU, COUNT),
    "title and rule": "Time: 10:22:19\nSample ID: 12\nCoercivity (Hci): 120 G\n\n***DATA***\n\n"
    " Field(G)\t Moment(emu)\t\n\n" + rows("{}\t{}\t", OE, EMU),
    "micromag": _MICROMAG
    + "    Field         Moment   \n     (T)          (Am²)    \n"
    + rows("{:+.6E},{:+.6E}", TESLA, EMU)
    + "\nMicroMag 2900/3900 Data File ends\n",
    "micromag adjusted": _MICROMAG + "                               Adjusted      Adjusted  \n"
    "    Field         Moment        Field         Moment   \n"
    "     (T)          (Am²)          (T)          (Am²)    \n"
    + rows("{0:+.6E},{1:+.6E},{0:+.6E},{2:+.6E}", TESLA, EMU, 1e-5 * SIGNAL)
    + "\nMicroMag 2900/3900 Data File ends\n",
    "microsense": "@Filename: c:\\data\\a.VHD\n@@Instrument Parameters\nAngle correction\n"
    + "".join(f"{angle}.000000   1.004166E+0   0.000000E+0   0.000000\n" for angle in range(361))
    + "Remove Slope = No\nField Offset = 0.0000\n@@Columns\n@Section 0\n"
    "Column 0: Time since start, Time [s]\nColumn 1: Temperature, Sample Temperature [degC]\n"
    "Column 2: Applied Field, Applied Field [Oe]\n"
    "Column 3: Raw Applied Field For Plot , Applied Field [Oe]\n"
    "Column 4: Applied Field For Plot , Applied Field [Oe]\n"
    "Column 5: Raw Signal Mx, Moment as measured [memu]\n"
    "Column 6: Signal X direction, Moment [emu]\n@@END Columns\n@@End of Header.\n"
    "Time_since_start   Temperature   Applied_Field   Raw_Applied_Field_For_Plot_   "
    "Applied_Field_For_Plot_   Raw_Signal_Mx   Signal_X_direction      \n"
    "@Time at start of measurement: 15:12:03\n@@Data\n"
    + _microsense_rows(OE)
    + "@@END Data.\n@Time at end of measurement: 15:54:54\n@@Final Manipulated Data\n"
    + _microsense_rows(OE)
    + "@@END Data.\n@Measurement parameters\n     Upward Part    Downward part  Average\n"
    "Hc Oe       -0.920         0.730          -0.825         Coercive Field: Field at which\n"
    "S           0.001          0.001          0.001          Squareness: Mr/Ms\n",
    "translation balance": "name: film\tweight: 117 mg\n\nSet 1:\n"
    " field / Oe\tmag / emu / g\ttemp / centigrade\ttime / s\tstd dev / %\tsuscep / emu / g / 20\n"
    + rows("{:.0f}.\t{:e}\t24.\t0.\t{:e}\tn/a", OE, EMU, np.abs(NOISE)),
    "hall with line breaks": "Field(Oe),Resistance(Ohm),Sample name,Applied in-plane field (Oe),"
    "Applied current (mA)\n" + rows('{},"{}\n",2,200.0,1.7', OE, -SIGNAL),
    "hall voltage": "Field(Oe),Voltage(mV),sample name,Applied in-plane field (Oe),"
    "Applied current (mA),Initial resistance Ohm_\n"
    + rows("{},{},a b,400.0,2.1,2790.5", OE, SIGNAL),
    "pymeasure": "#Procedure: <hall.Sweep>\n#Parameters:\n#\tCurrent: 0.001 A\n#Data:\n"
    "Current (A),Magnetic Field (T),Hall Voltage (V)\n" + rows("{},{},{}", MT / 20, TESLA, SIGNAL),
    "pandas": ",field_mT,kerr\n" + rows("{},{},{}", COUNT, MT, SIGNAL),
    "numpy": "# field_mT signal\n" + rows("{:e} {:e}", MT, SIGNAL),
    "legend": "# Column 1: time (s)\n# Column 2: field (Oe)\n# Column 3: Kerr rotation (mdeg)\n"
    + rows("{} {} {}", COUNT, OE, SIGNAL),
    "origin": "Field\tKerr rotation\nkOe\tmdeg\n\tsample 3\n" + rows("{}\t{}", OE / 1000, SIGNAL),
    "german spreadsheet": "Messung 3;;\n;;\nZeit [s];Feld [mT];Signal [V]\n"
    + rows("{};{:.1f};{:.4f}", COUNT, MT, SIGNAL).replace(".", ",")
    + ";;\n",
    "signal first": "M/Ms,µ0H (mT)\n" + rows("{},{}", SIGNAL, MT),
    "unit after a slash": "H/Oe M/emu\n" + rows("{} {}", OE, EMU),
    "unit as a power": "H (kA m-1),M (A m2 kg-1)\n" + rows("{},{}", KA_M, EMU),
    "clock times": "Date Time,B (mT),Photodiode (V)\n"
    + rows("2024-01-02 10:{:02d}:{:02d},{},{}", COUNT // 60, COUNT % 60, MT, SIGNAL),
    "set and measured": "Set field (mT)\tMeasured field (mT)\tMOKE signal (V)\n"
    + rows("{}\t{}\t{}", 1.1 * MT, MT, SIGNAL),
    "up and down": "H (mT),Signal,Direction\n"
    + rows("{},{},down", MT, SIGNAL, points=slice(101))
    + "\nH (mT),Signal,Direction\n"
    + rows("{},{},up", MT, SIGNAL, points=slice(101, None)),
    "mumax": "# t (s)\tmx ()\tmy ()\tmz ()\tB_extx (T)\tB_exty (T)\tB_extz (T)\n"
    + rows("0\t{}\t0\t0\t{}\t0\t0", SIGNAL, TESLA),
    "kerr angle": "Time (s),Angle (deg),Field (mT),Kerr angle (mrad)\n"
    + rows("{},{},{},{}", COUNT, NOISE, MT, SIGNAL),
    "subscripts": "Point,B (T),R_xx (Ohm),R_xy (Ohm)\n"
    + rows("{},{},{},{}", COUNT, TESLA, NOISE, SIGNAL),
    "counters": "n,t (s),H (Oe),Value\n" + rows("{0},{0}.5,{1},{2}", COUNT, OE, EMU),
    "probe beside the field": "Hall probe (V),Field (mT),Photodiode (V)\n"
    + rows("{},{},{}", MT / 7, MT, SIGNAL),
    "hall probe": "Hall probe (mT),Lock-in X (V)\n" + rows("{},{}", MT, SIGNAL),
}

LABVIEW = (
    "LabVIEW Measurement\t\nWriter_Version\t2\nDate\t2020/07/30\n***End_of_Header***\t\n\t\n"
    "Channels\t3\t\t\t\nSamples\t201\t201\t201\t\nX0\t0.0E+0\t0.0E+0\t0.0E+0\t\n"
    "Delta_X\t1.000000\t1.000000\t1.000000\t\n***End_of_Header***\t\t\t\t\n"
    "X_Value\tUntitled\tUntitled 1\tUntitled 2\tComment\n"
    + rows("\t{:f}\t{:f}\t{:f}", COUNT, OE, SIGNAL)
)
MICROMAG_2900 = (
    '"Model 2900 ASCII Data File",7,-1,+5.0E-01,+2.9E+02,1,"a 1","09/12/2002  18:57",0,0\n\n'
    + rows("{:+.6E},{:+.6E}", OE, EMU)
    + '"Model 2900 Data File ends"\n'
)
COIL_CURRENT = "Current(A), Voltage(mV)\n" + rows("{:.8f}\t{:.8f}", MT / 20, 3 - 0.01 * SIGNAL)
