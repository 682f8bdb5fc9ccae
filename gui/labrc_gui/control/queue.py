"""The queue of runs. It is kept on disk, and moves only after the user has told it to."""

import json
from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime

from PySide6.QtCore import QObject, Signal

from labrc.running.state import state_folder
from labrc_gui.control.consent import Consent
from labrc_gui.control.runs import Runs
from labrc_gui.data.feed import Feed
from labrc_gui.kit.notices import Notices
from labrc_gui.planning.order import Order, Request


class RunQueue(QObject):
    changed = Signal()

    def __init__(
        self, runs: Runs, consent: Consent, notices: Notices, begin: Callable[[Order], bool]
    ) -> None:
        """`begin` starts an order, or returns False if it must wait."""
        super().__init__(runs)
        self.running = False
        self._runs, self._consent, self._notices, self._begin = runs, consent, notices, begin
        self._file = state_folder("gui") / "queue.json"
        self._approved: set[str] = set()
        self._asking = False
        self._taken: Order | None = None
        self.orders = self._load()
        runs.ticked.connect(self._advance)
        runs.ended.connect(self._run_ended)
        runs.not_started.connect(self._put_back)

    def add(self, order: Order) -> None:
        self._save([*self._load(), order])

    def remove(self, key: str) -> None:
        self._save([order for order in self._load() if order.key != key])

    def move(self, key: str, place: int) -> None:
        orders = self._load()
        rest = [order for order in orders if order.key != key]
        place = max(place, 0)
        self._save([*rest[:place], *(o for o in orders if o.key == key), *rest[place:]])

    def run(self) -> None:
        self.running = True
        self._ask()
        self.changed.emit()

    def hold(self) -> None:
        """The present run goes on, and no other begins. Hardware will be asked for again."""
        self.running = False
        self._approved.clear()
        if self._asking:
            self._consent.withdraw()
        self.changed.emit()

    def _ask(self) -> None:
        waiting = [order for order in self.orders if order.key not in self._approved]

        def answered(agreed: bool) -> None:
            self._asking = False
            if agreed:
                self._approved |= {order.key for order in waiting}
            else:
                self.hold()

        self._asking = True
        self._consent.ask(waiting, answered)

    def _advance(self) -> None:
        # A launch is waited out, since only its end tells whether the run was refused.
        if not self.running or self._asking or self._runs.busy or self._runs.launches:
            return
        self.orders = self._load()
        if not self.orders:
            self.hold()
        elif self.orders[0].key not in self._approved:
            self._ask()
        else:
            # Off the disk first: if the window dies now, a sample is not driven twice.
            order = self._taken = self.orders[0]
            if self._save(self.orders[1:]) and not self._begin(order):
                self._save([order, *self.orders])

    def _run_ended(self, feed: Feed) -> None:
        if self.running and feed.status != "complete":
            self.hold()
            if self.orders:
                self._notices.error(f"The queue is on hold: {feed.file.name} did not complete.")

    def _put_back(self, order: Order) -> None:
        if self._taken and order.key == self._taken.key:
            self._save([order, *self._load()])
            self.hold()

    def _load(self) -> list[Order]:
        """Read before every change, since another window may share the file."""
        try:
            records = json.loads(self._file.read_bytes())
            return [Order(**each | {"request": Request(**each["request"])}) for each in records]
        except FileNotFoundError:
            return []
        except (ValueError, TypeError, KeyError):
            aside = self._file.with_stem(f"queue-unreadable-{datetime.now():%Y%m%d-%H%M%S}")
            self._file.replace(aside)
            self._notices.error(f"The saved queue could not be read. It is kept as {aside}.")
            return []

    def _save(self, orders: list[Order]) -> bool:
        draft = self._file.with_suffix(".new")
        try:
            draft.write_text(json.dumps([asdict(order) for order in orders]), encoding="utf-8")
            draft.replace(self._file)
        except OSError as error:
            self._notices.error(f"The queue could not be changed: {error}")
            self.hold()
            return False
        self.orders = orders
        self.changed.emit()
        return True
