"""Time everything, and print the tables of docs/performance.md. It takes about 20 minutes."""

import argparse
import os
from contextlib import chdir
from tempfile import TemporaryDirectory

import features
import targets
from measuring import HERE, python


def window(only: str) -> None:
    print(f"\n{python(HERE / 'gui_refresh.py').output}")


TABLES = {"targets": targets.report, "features": features.report, "gui": window}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", choices=TABLES, help="only this table")
    parser.add_argument("rows", nargs="?", default="", help="only the rows with this in their name")
    options = parser.parse_args()
    for name in [options.table] if options.table else TABLES:
        with TemporaryDirectory() as folder, chdir(folder):
            os.environ["LABRC_STATE"] = folder
            TABLES[name](options.rows)
