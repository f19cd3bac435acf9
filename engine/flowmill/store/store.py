"""A project's data folder: its writer's lock, and the latest result for each key."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from flowmill._util.file_state import Watched
from flowmill._util.messages import FlowmillError
from flowmill._util.preferences import Preferences
from flowmill.store.blocks import block_of
from flowmill.store.column_reader import ColumnReader
from flowmill.store.database import DamagedDatabase, Database
from flowmill.store.privacy import make_private
from flowmill.store.reserve import adjust_reserve
from flowmill.store.result import Result, State
from flowmill.store.salvage import has_whole_notes, salvage

_WHOLE_RECORDS = "SELECT id, state, record FROM results WHERE checksum = crc32(record)"
_RECENT_RESULTS = 20
# Left when a damaged history has taken notes with it.
_NOTES_LOST = "damaged-notes"


class ProjectBusy(FlowmillError):
    """The error for a project whose results another process is writing."""


def data_folder_for(project_file: Path) -> Path:
    if elsewhere := Preferences.load().results_folder:
        digest = hashlib.sha256(os.fsencode(project_file.resolve())).hexdigest()[:12]
        return Path(elsewhere).expanduser() / f"{project_file.stem}-{digest}.flowmill-data"
    return project_file.with_name(f"{project_file.stem}.flowmill-data")


class Store:
    """The results, notes and column files in one data folder."""

    def __init__(self, folder: Path, project_folder: Path) -> None:
        self.folder = folder
        self.project_folder = project_folder
        self.reader = ColumnReader(folder / "columns")
        self.database = Database(folder / "history.sqlite")
        self._lock = filelock.FileLock(folder / "writer.lock", thread_local=False)
        self._latest: dict[str, Result | None] = {}
        # By id and state, since parsing a record takes ten times as long as finding it.
        self._parsed: dict[tuple[str, State], Result] = {}
        self._seen_version = self._version()
        self._seen_file = Watched.now(self.database.path)
        self._is_tidy = False

    def close(self) -> None:
        self.reader.release()
        self.database.close()

    # The lock.

    @property
    def is_writing(self) -> bool:
        return self._lock.is_locked

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the writer's lock. Calls may nest, and the system releases it after a crash."""
        with contextlib.ExitStack() as held:
            try:
                self.database.check_for_links()
                self.reader.folder.mkdir(parents=True, exist_ok=True)
                make_private(self.folder)
                adjust_reserve(self.folder)
                # Recovery would take a run that another thread began meanwhile for a crashed one.
                with self.database.lock:
                    first = not self.is_writing
                    # A reader holds it for an instant, to see whether anyone is writing.
                    held.enter_context(self._lock.acquire(timeout=0.5, poll_interval=0.02))
                    if first:
                        held.enter_context(self._replacing_damaged_history())
                        self._recover()
            except filelock.Timeout:
                raise ProjectBusy(
                    "Another Flowmill process is running this project, and only one at a time may "
                    "write its results. Wait for it to finish, or stop it."
                ) from None
            except OSError as error:
                raise FlowmillError(
                    f'Results cannot be kept in "{self.folder}": {error.strerror}. Save the '
                    "project in a folder that you may write to, or choose a results folder in the "
                    "preferences."
                ) from error
            yield
            if first:
                self._seen_version = self._version()

    @contextlib.contextmanager
    def _replacing_damaged_history(self) -> Iterator[None]:
        try:
            yield
        except DamagedDatabase:
            # The next look at it might not touch the damaged page.
            self.replace_history()
            raise

    def is_written_by_another(self) -> bool:
        if self.is_writing or not os.path.isfile(self._lock.lock_file):
            return False
        try:
            self.database.check_for_links()
            with filelock.FileLock(self._lock.lock_file, timeout=0.05, poll_interval=0.02):
                return False
        except filelock.Timeout:
            # One of this process's threads may have taken it just now.
            return not self.is_writing
        except (OSError, FlowmillError):
            return False

    def _recover(self) -> None:
        self.refresh()
        crashed = bool(self.database.read("SELECT 1 FROM iterations WHERE state = 'running'"))
        if isinstance(self.database.problem, DamagedDatabase):
            self.replace_history()
            crashed = True
        # A process that ends soon after Stop leaves files too, and no sign of a crash.
        if crashed or not self._is_tidy:
            self._is_tidy = True
            with self.database.writing() as db:
                db.execute("UPDATE results SET state = 'interrupted' WHERE state = 'running'")
                db.execute("UPDATE iterations SET state = 'interrupted' WHERE state = 'running'")
                recorded = {block for (block,) in db.execute("SELECT id FROM blocks")}
            self._latest.clear()
            for left_by_workers in self.folder.glob("cluster-*"):
                shutil.rmtree(left_by_workers, ignore_errors=True)
            for block, files in self.files_by_block().items():
                for file in files if block not in recorded else ():
                    with contextlib.suppress(OSError):
                        file.unlink()

    def replace_history(self) -> None:
        """Set a damaged history aside, and begin a new one with its archives and notes.

        If it cannot be told which column files the archives use, all stay in `damaged-columns`.
        """
        self.close()
        self.forget_cached()
        self._is_tidy = False
        aside = self.folder / "damaged-columns"
        with contextlib.suppress(OSError):
            if not has_whole_notes(self.database.path):
                (self.folder / _NOTES_LOST).touch()
            aside.mkdir(exist_ok=True)
        files = self.files_by_block()
        for file in (file for parts in files.values() for file in parts):
            with contextlib.suppress(OSError):
                file.replace(aside / file.name)
        self.database.set_aside()
        is_whole = salvage(self.folder / f"damaged-{self.database.path.name}", self.database)
        archived = {block for (block,) in self.database.read("SELECT id FROM blocks")}
        for block, parts in files.items():
            for file in parts:
                with contextlib.suppress(OSError):
                    if block in archived:
                        (aside / file.name).replace(file)
                    elif is_whole:
                        (aside / file.name).unlink()
        with contextlib.suppress(OSError):
            aside.rmdir()

    def files_by_block(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for file in self.reader.folder.glob("*-*.*"):
            if file.suffix in (".arrow", ".parquet", ".decoded", ".draft"):
                files.setdefault(block_of(file), []).append(file)
        return files

    def block_bytes(self) -> dict[str, int]:
        return dict(self.database.read("SELECT id, bytes FROM blocks"))

    # Reading.

    def refresh(self) -> bool:
        """Forget what is cached if another process has written, and tell whether one has."""
        watched = Watched.now(self.database.path)
        if watched != self._seen_file or self.database.problem:
            # Lets go of a file that has been deleted or replaced.
            self.database.close()
            self._seen_file = Watched.now(self.database.path)
        version = self._version()
        changed, self._seen_version = version != self._seen_version, version
        if changed:
            self.forget_cached()
        return changed

    def _version(self) -> list[Any]:
        return self.database.read(
            "SELECT (SELECT max(serial) || id FROM results), (SELECT count(*) FROM latest),"
            " (SELECT count(*) FROM results WHERE state = 'running'),"
            " (SELECT max(serial) || state || archive FROM iterations)"
        )

    def look_again(self) -> None:
        """Forget records and which files exist, but keep those files mapped."""
        if results := list(self._latest.values()):
            self._parsed = {(result.id, result.state): result for result in results if result}
        self._latest.clear()
        self.reader.forget_intact()

    def forget_cached(self) -> None:
        self._latest.clear()
        self._parsed = {}
        self.reader.release()

    def latest(self, key: str) -> Result | None:
        try:
            return self._latest[key]
        except KeyError:
            # A write between reading and remembering would leave an outdated result here.
            with self.database.lock:
                result = self._find("id = (SELECT result FROM latest WHERE key = ?)", key)
                self._latest[key] = result
            return result

    def result(self, result_id: str) -> Result | None:
        return self._find("id = ?", result_id)

    def last_made_by(self, node: str, recipe: str) -> Result | None:
        """Find the latest result that a node gave with a `Provenance.recipe`, if it is recent."""
        recent = (
            "SELECT id, record FROM results WHERE node = ? AND state IN ('done', 'warning')"
            f" AND NOT dropped ORDER BY iteration DESC LIMIT {_RECENT_RESULTS}"
        )
        query = f"SELECT id FROM ({recent}) WHERE instr(record, ?) LIMIT 1"
        result = self.result(self.database.value(query, node, recipe) or "")
        return result if result and result.provenance.recipe == recipe else None

    def is_intact(self, result: Result) -> bool:
        return all(self.reader.is_intact(block) for block in result.blocks)

    def notes(self, node: str) -> dict[str, Any]:
        return self._notes("AND node = ?", node).get(node, {})

    def all_notes(self) -> dict[str, dict[str, Any]]:
        return self._notes("")

    def _notes(self, condition: str, *values: str) -> dict[str, dict[str, Any]]:
        query = f"SELECT node, json(notes) FROM notes WHERE json_type(notes) = 'object' {condition}"
        return {str(node): json.loads(notes) for node, notes in self.database.read(query, *values)}

    def has_lost_notes(self) -> bool:
        return (self.folder / _NOTES_LOST).exists() or not has_whole_notes(self.database.path)

    def _find(self, condition: str, value: str) -> Result | None:
        if not (rows := self.database.read(f"{_WHOLE_RECORDS} AND {condition}", value)):
            return None
        result_id, state, record = rows[0]
        if cached := self._parsed.get((result_id, state)):
            return cached
        try:
            data = json.loads(record)
            return Result.from_json(result_id, state, data, self.reader, self.project_folder)
        except (ValueError, LookupError, TypeError, AttributeError, FlowmillError):
            return None

    # Writing, under the lock.

    def record(self, key: str, node: str, iteration: int, result: Result) -> None:
        """Commit a result whose files are whole. It replaces an earlier record of the same id."""
        record = json.dumps(result.to_json(self.project_folder), default=str)
        blocks = [(block.id, len(block.parts), block.bytes) for block in result.blocks]
        with self.database.writing() as db:
            db.execute(
                "REPLACE INTO results (id, node, iteration, state, record, checksum)"
                " VALUES (?, ?, ?, ?, ?, crc32(?))",
                (result.id, node, iteration, result.state, record, record),
            )
            db.execute("REPLACE INTO latest VALUES (?, ?, ?)", (key, node, result.id))
            db.executemany("INSERT OR IGNORE INTO blocks VALUES (?, ?, ?)", blocks)
            db.executemany("INSERT INTO uses VALUES (?, ?)", [(result.id, b[0]) for b in blocks])
        self._latest[key] = result

    def withdraw(self, key: str, node: str, unfinished: Result, earlier: Result | None) -> None:
        """Take back the record of an execution that was stopped."""
        with self.database.writing() as db:
            db.execute("DELETE FROM results WHERE id = ?", (unfinished.id,))
            db.execute("DELETE FROM latest WHERE key = ?", (key,))
            if earlier:
                db.execute("INSERT INTO latest VALUES (?, ?, ?)", (key, node, earlier.id))
        self._latest[key] = earlier

    def alias(self, key: str, node: str, result: Result) -> None:
        """Record a result under another key too, after an edit that changed no meaning."""
        # The files that it read are named from the project's folder, which may be a new one.
        record = json.dumps(result.to_json(self.project_folder), default=str)
        with self.database.writing() as db:
            update = "UPDATE results SET record = ?, checksum = crc32(?) WHERE id = ?"
            db.execute(update, (record, record, result.id))
            db.execute("REPLACE INTO latest VALUES (?, ?, ?)", (key, node, result.id))
        # After Save As, it must be read from this folder, not from the one that it came from.
        self._latest.pop(key, None)
        self._parsed = {}

    def detach(self, result_ids: Iterable[str]) -> None:
        """Make sure that these results are never current again."""
        with self.database.writing() as db:
            db.executemany("DELETE FROM latest WHERE result = ?", [(id,) for id in result_ids])
        self._latest.clear()

    def detach_all_but(self, node: str, key: str) -> None:
        with self.database.writing() as db:
            query = "DELETE FROM latest WHERE node = ? AND key <> ? RETURNING key"
            for (stale,) in db.execute(query, (node, key)).fetchall():
                self._latest.pop(stale, None)

    def save_notes(self, notes: Mapping[str, Mapping[str, Any] | None]) -> None:
        """Replace these nodes' notes, and delete those that are empty."""
        rows = [(node, json.dumps(values, default=str)) for node, values in notes.items() if values]
        with self.database.writing() as db:
            db.executemany("DELETE FROM notes WHERE node = ?", [(node,) for node in notes])
            db.executemany("INSERT INTO notes VALUES (?, ?)", rows)

    def copy_to(self, target: Store) -> None:
        """Replace another data folder's contents. Column files are linked where possible."""
        if not self.database.read("SELECT 1") and not target.database.path.exists():
            return
        # One folder may have two names: through a link, or in other capitals on Windows.
        if target.folder.exists() and self.folder.exists() and target.folder.samefile(self.folder):
            return
        with target.writing():
            target.close()
            for file in (*target.reader.folder.iterdir(), *target.folder.glob("history.sqlite*")):
                file.unlink()
            for file in itertools.chain(*self.files_by_block().values()):
                if not file.is_symlink() and file.suffix != ".draft":
                    _link_or_copy(file, target.reader.folder / file.name)
            self.database.copy_to(target.database)
            target.forget_cached()


def _link_or_copy(file: Path, target: Path) -> None:
    # On Windows a link would keep the rights of the old folder, which may be a temporary one.
    if os.name != "nt":
        with contextlib.suppress(OSError):
            os.link(file, target)
            return
    shutil.copyfile(file, target)
