"""Writes files so that a failure, Stop or a crash leaves the old ones whole.

An export asks `SafeFiles.draft` for a temporary file and fills it inside `writing`. The drafts take
their targets' places only once the whole node has succeeded.
"""

import errno
import hashlib
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from flowmill import Artifact, Context, Fix, NodeError, Port
from flowmill.sdk.files import ENDING, Drafts, fingerprint, relative, stored_path
from flowmill.sdk.receipts import Receipt

FILE_PORT = Port("file", "file")
REPLACE_THE_FILE = Fix("Replace the file", {"if_exists": "replace"})

# Exports that run side by side may aim at one file: each must see what the other left there.
_placing = threading.Lock()


@contextmanager
def writing(target: Path) -> Iterator[None]:
    """Say in plain words why the system would not let a file be written."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause, remedy = "the disk is full", "Free some space, or choose another folder."
        elif error.errno == errno.EROFS or not _can_write_in(target.parent):
            cause, remedy = f'the folder "{target.parent}" is read-only', "Choose another folder."
        elif isinstance(error, PermissionError) or error.errno in (errno.EBUSY, errno.ETXTBSY):
            cause = "it is open in another program, or protected"
            remedy = "Close it there and execute again, or choose another name."
        else:
            cause = (error.strerror or str(error)).lower()
            remedy = "Check its name and its folder."
        problem = f'"{target.name}" could not be written: {cause}.'
        raise NodeError(problem, remedy, setting="path") from error


def _can_write_in(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if os.path.exists(path))
    return not nearest.is_dir() or os.access(nearest, os.W_OK)


class SafeFiles:
    """The files of one execution of an export, whose `path` setting is `chosen`.

    `if_exists` is "replace_own" (only what this node wrote, if unchanged), "replace" or "fail".
    `other_way` is a further remedy for a refusal to name.
    """

    def __init__(self, context: Context, chosen: Path, if_exists: str, other_way: str = "") -> None:
        self._other_way = f", or {other_way}" if other_way else ""
        self._context = context
        self._if_exists = if_exists
        self._drafts: dict[Path, Path] = {}
        # A retry may replace the file that its own occasion wrote, even where others must fail.
        self._receipts: dict[Path, Receipt] = {}
        self._last_steps: dict[Path, Callable[[], None]] = {}
        listed = context.listed_before()
        self._listings = [watched for watched in listed if watched.pattern]
        self._listed = {watched.path.resolve() for watched in listed}
        self._swept: set[Path] = set()
        self._unfinished = context.cleanup.enter_context(closing(Drafts()))
        owner = os.fsencode(f"{context.folder}\n{context.node_id}\n{chosen}")
        self._prefix = f".{hashlib.sha256(owner).hexdigest()[:12]}-"

    def draft(self, target: Path, last_step: Callable[[], None] | None = None) -> Path:
        """Create an empty file that will become `target`. Refuse if that may not be replaced.

        `last_step` runs just before, while no other export can touch the target.
        """
        if self._if_exists == "fail":
            self._receipts[target] = self._context.receipts.next_for("file", self._key(target))
        with writing(target):
            self._check(target)
            draft = self.scratch(target)
        self._drafts[target] = draft
        if last_step:
            self._last_steps[target] = last_step
        return draft

    def scratch(self, target: Path) -> Path:
        """Create an empty file beside `target`, which is removed when the node ends."""
        folder = _behind_links(target).parent
        with writing(target):
            if folder not in self._swept:
                self._swept.add(folder)
                folder.mkdir(parents=True, exist_ok=True)
                # Those of another user or computer are on no list of ours.
                for left_by_a_crash in folder.glob(f"{self._prefix}*{ENDING}"):
                    with suppress(OSError):
                        left_by_a_crash.unlink()
            path = self._unfinished.add(folder, self._prefix)
            path.touch(exist_ok=False)
            # The draft of a private file is private from its first byte.
            with suppress(OSError):
                shutil.copymode(target, path)
        return path

    def deliver(self) -> Artifact:
        """Have the drafts put in place once the node has succeeded; gives the "file" output."""
        self._context.afterwards(self._put_in_place)
        return Artifact(b"", {"paths": [str(target) for target in self._drafts]})

    def written_earlier_only(self) -> list[Path]:
        """List the files of earlier executions that this one leaves as they are."""
        now = {self._key(target) for target in self._drafts}
        paths = [self._context.folder / key for key in self._written() if key not in now]
        rounds = self._context.receipts.replaced[self._context.node_id]
        return [p for p in paths if os.path.exists(p) and _behind_links(p) not in rounds]

    def _put_in_place(self) -> None:
        while not _placing.acquire(timeout=0.1):
            self._context.check_stop()
        try:
            # Every file is checked before the first is replaced.
            fingerprints = {target: self._make_ready(target) for target in self._drafts}
            self._context.check_stop()
            folder = self._context.folder
            written = {k: v for k, v in self._written().items() if os.path.exists(folder / k)}
            # A file that a last step added to holds other people's work too.
            own = {self._key(t): f for t, f in fingerprints.items() if t not in self._last_steps}
            # After a crash in between, each file is either the old one or the new one.
            self._context.save_notes({**self._context.notes, "written": written, "placing": own})
            for receipt in self._receipts.values():
                receipt.keep("placed")
            for target, draft in self._drafts.items():
                with writing(target):
                    draft.replace(_behind_links(target))
            self._context.notes["written"] = written | own
            self._context.notes.pop("placing", None)
        finally:
            _placing.release()

    def _make_ready(self, target: Path) -> str:
        context, place = self._context, _behind_links(target)
        with writing(target):
            self._check(target)
            if target in self._last_steps:
                self._last_steps[target]()
            else:
                if not place.exists():
                    # A script may have moved an earlier round's file away.
                    context.receipts.replaced[context.node_id].discard(place)
                context.receipts.replace_once(context.node_id, place, target.name, "file")
            with self._drafts[target].open("r+b") as file:
                os.fsync(file.fileno())
            return self._fingerprint(self._drafts[target])

    def _check(self, target: Path) -> None:
        if not target.exists():
            self._check_not_read_back(target)
            return
        name = f'"{target.name}"'
        if not target.is_file():
            kind = "a folder" if target.is_dir() else "not an ordinary file"
            raise NodeError(f"{name} is {kind}.", "Give the name of a file.", setting="path")
        if not os.access(target, os.W_OK):
            remedy = "Allow writing to it, or choose another name."
            raise NodeError(f"{name} is read-only.", remedy, setting="path")
        if self._if_exists == "replace":
            return
        self._check_not_read_back(target)
        key = self._key(target)
        placed = self._context.notes.get("placing", {}).get(key)
        if placed and placed == self._fingerprint(target):
            self._context.notes["written"] = {**self._written(), key: placed}
        own = self._written().get(key)
        if self._if_exists == "fail" and not self._receipts[target].answer:
            problem = f"{name} already exists."
        elif own is None:
            problem = f"{name} already exists, and this node did not write it."
        elif own != self._fingerprint(target):
            problem = f"{name} has been changed since this node wrote it."
        else:
            return
        # Someone on the command line needs the setting's name in the project file.
        setting = '"If the file exists" (if_exists)'
        remedy = f'Choose another name, or set {setting} to "Replace"{self._other_way}.'
        raise NodeError(problem, remedy, setting="if_exists", fix=REPLACE_THE_FILE)

    def _check_not_read_back(self, target: Path) -> None:
        if not self._listings:
            return
        from flowmill_nodes._io.folder_files import is_table, would_list

        is_listed = target.resolve() in self._listed or any(
            would_list(listing, target) for listing in self._listings
        )
        if is_listed and is_table(target):
            export = "Move it and export" if target.exists() else "Export"
            raise NodeError(
                f'"{target.name}" would be among the files that an earlier node reads from its '
                "folder, so its rows would count twice in the next run.",
                f'{export} to another folder, or leave it out with "Pattern" in Folder Source.',
                setting="path",
            )

    def _written(self) -> dict[str, str]:
        return dict(self._context.notes.get("written", {}))

    def _key(self, target: Path) -> str:
        folder, notes = self._context.folder, self._context.notes
        # Save As names every noted file from the new folder, even one given by its full path.
        adjusted = relative(str(target), folder)
        return adjusted if adjusted in notes.get("written", ()) else stored_path(target, folder)

    def _fingerprint(self, path: Path) -> str:
        return fingerprint(path, self._context.check_stop)


def append(draft: Path, data: bytes | memoryview) -> None:
    # Mode "a" would silently begin a new file if the draft had been deleted meanwhile.
    with draft.open("r+b") as file:
        file.seek(0, os.SEEK_END)
        file.write(data)


def _behind_links(target: Path) -> Path:
    return Path(os.path.realpath(target))
