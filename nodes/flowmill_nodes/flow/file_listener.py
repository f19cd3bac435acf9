import fnmatch
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from flowmill import FilledText, Folder, NodeError, NodeSettings, Table, TablePort, Trigger, pl
from flowmill.sdk.files import fingerprint, is_ignored, stored_path
from flowmill.sdk.node import Fire, Standing

_LOOK_AGAIN_MS = 500
# In these, a last line without a line break may be half of one.
_LINE_FORMATS = (".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".log", ".jsonl", ".ndjson")
_LINE_BREAKS = (b"\n", b"\r")
# Such a file must stay unchanged this many times as long, but for a minute more at most.
_MID_LINE_PATIENCE = 20
_HALF_A_LINE = (
    "It was handled while its last line was incomplete, and its writer has since gone on with "
    "that line. What was sent for the line is wrong. Correct that by hand, with the rows that "
    "follow it, or remove all that came from this file and send it anew."
)

Stamp = tuple[int, ...]


class FileListenerSettings(NodeSettings):
    folder: Folder = Field(description="The folder to watch.")
    pattern: FilledText = Field("*", description="Such as *.csv; letter case is ignored.")
    variable: FilledText = Field("file", description="The variable that holds the file's path.")
    quiet_seconds: float = Field(
        3, ge=0.1, title="Quiet for seconds", description="How long a file must stay unchanged."
    )


class FileListener(Trigger[FileListenerSettings]):
    """Run this path once for each new or changed file, while the workflow is started.

    Link its order port to a source whose file is set to the variable. Files that are already there,
    or that arrived while Flowmill was not running, count as new. If a run fails, the file is tried
    again. If a file has grown, only its new rows are appended. When you execute the node by hand,
    it gives the newest file. Do not export to the watched files, or each export would start another
    run.
    """

    title = "File Listener"
    icon = "folder-eye-outline"
    keywords = ("trigger", "watch", "inbox", "hot folder", "unattended")
    outputs = (TablePort("file"),)
    caution_by_hand = (
        "A run by hand takes the newest file without marking it as handled, so its rows may go "
        "out twice. To send each file once, use Start Workflow instead."
    )

    @classmethod
    def summary(cls, settings: FileListenerSettings) -> str:
        return f"{settings.folder.name}/{settings.pattern}"

    @classmethod
    def variables(cls, settings: FileListenerSettings) -> Sequence[str]:
        return [settings.variable]

    def build(self, settings: FileListenerSettings) -> Table:
        return Table.from_frame(self.context, pl.DataFrame(schema={"path": str, "name": str}))

    def run(self, settings: FileListenerSettings) -> Table:
        name = (self.context.given or self.given_by_hand(settings)).get("file")
        if name is None:
            raise NodeError(
                f'No file in "{settings.folder}" matches {settings.pattern}.',
                "Put one there to try the path by hand.",
                setting="pattern",
            )
        file = settings.folder / name
        path = stored_path(file, self.context.folder)
        if path.startswith("~"):
            # A setting would take it for a home folder.
            path = file.as_posix()
        self.context.set_variable(settings.variable, Path(path))
        return Table.from_frame(self.context, pl.DataFrame({"path": [path], "name": [name]}))

    def given_by_hand(self, settings: FileListenerSettings) -> Mapping[str, Any]:
        newest = next(reversed(_files(settings)), None)
        return {"file": newest} if newest else {}

    def standing(self, settings: FileListenerSettings, given: Mapping[str, Any]) -> Standing:
        if (noted := self.context.notes.get("handled", {}).get(given["file"])) is None:
            return "gone"
        path = settings.folder / given["file"]
        return "ready" if _is_finished(path, tuple(noted)) else "changing"

    def skip_present(self, settings: FileListenerSettings) -> None:
        files = _files(settings)
        self.context.notes["handled"] = {name: [*stamp] for name, stamp in files.items()}
        self.context.notes["contents"] = {n: self._content(settings.folder / n) for n in files}

    def watch(
        self, settings: FileListenerSettings, fire: Fire, save_notes: Callable[..., None]
    ) -> None:
        import watchfiles

        handled = self.context.notes.setdefault("handled", {})
        self.context.notes.setdefault("contents", {})
        since: dict[tuple[str, Stamp], float] = {}
        waiting = ""
        self._follow_folder(settings, _files(settings))
        save_notes()
        # Events only wake the loop. The folder is listed regardless: network drives send none.
        for _ in watchfiles.watch(
            settings.folder,
            stop_event=self.context.stop,
            rust_timeout=_LOOK_AGAIN_MS,
            debounce=_LOOK_AGAIN_MS,
            yield_on_timeout=True,
            recursive=False,
        ):
            files, now = _files(settings), time.monotonic()
            if self._follow_folder(settings, files):
                save_notes(waiting)
            since = {f: since.get(f, now) for f in files.items() if handled.get(f[0]) != [*f[1]]}
            was_waiting, waiting = waiting, ""
            for (name, stamp), first_seen in since.items():
                path, quiet = settings.folder / name, settings.quiet_seconds
                if now - first_seen < quiet or not _is_finished(path, stamp):
                    continue
                patience = min(quiet * _MID_LINE_PATIENCE, quiet + 60)
                if now - first_seen < patience and _ends_mid_line(path, stamp[1]):
                    waiting = (
                        f'"{name}" does not end in a line break, so its writer may not have '
                        f"finished. It is handled once it has stayed unchanged for {patience:g} s."
                    )
                else:
                    self._handle(path, stamp, fire)
            if waiting != was_waiting:
                save_notes(waiting)

    def _handle(self, path: Path, stamp: Stamp, fire: Fire) -> None:
        notes, name = self.context.notes, path.name
        earlier = notes["contents"].get(name)
        size = notes["handled"][name][1] if earlier else 0
        grown = 0 < size < stamp[1] and self._content(path, size) == earlier
        is_split = grown and _ends_mid_line(path, size) and not _begins_a_line(path, size)
        content = self._content(path)
        if content and _stamp(path) == stamp:
            notes["handled"][name], notes["contents"][name] = [*stamp], content
            fire({"file": name}, grown=grown, doubt=_HALF_A_LINE if is_split else "")

    def _follow_folder(self, settings: FileListenerSettings, files: Mapping[str, Stamp]) -> bool:
        """Forget files that are gone, recognise a copied folder, and tell if notes changed."""
        notes = self.context.notes
        place = [str(settings.folder.resolve()), settings.folder.stat().st_ino]
        is_elsewhere = notes.setdefault("place", place) != place
        if is_elsewhere and not files:
            # A drive that is not mounted looks like this, and its files will be back.
            return False
        for name, stamp in files.items() if is_elsewhere else ():
            content = notes["handled"].get(name) != [*stamp] and notes["contents"].get(name)
            if content and content == self._content(settings.folder / name):
                notes["handled"][name] = [*stamp]
        notes["place"] = place
        gone = notes["handled"].keys() - files.keys()
        for name in gone:
            del notes["handled"][name]
            notes["contents"].pop(name, None)
        return is_elsewhere or bool(gone)

    def _content(self, path: Path, size: int = sys.maxsize) -> str | None:
        try:
            return fingerprint(path, self.context.check_stop, size)
        except OSError:
            return None


def _ends_mid_line(path: Path, size: int) -> bool:
    if path.suffix.lower() not in _LINE_FORMATS:
        return False
    # UTF-16 pads a line break with a zero, and DOS ends a file with Ctrl+Z.
    ending = _two_bytes(path, max(size - 2, 0))[:size].rstrip(b"\0\x1a")
    return not ending.endswith(_LINE_BREAKS)


def _begins_a_line(path: Path, offset: int) -> bool:
    return _two_bytes(path, offset).lstrip(b"\0").startswith(_LINE_BREAKS)


def _two_bytes(path: Path, offset: int) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        file.seek(offset)
        return file.read(2)
    return b""


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_mtime_ns, status.st_size


def _files(settings: FileListenerSettings) -> dict[str, Stamp]:
    """List the matching files' names and stamps, oldest first."""
    if not settings.folder.is_dir():
        raise NodeError(f'There is no folder "{settings.folder}".', "Create it.", setting="folder")
    matching = (
        (_stamp(path), path.name)
        for path in settings.folder.iterdir()
        if fnmatch.fnmatch(path.name.lower(), settings.pattern.lower())
        and not is_ignored(path.name)
        and path.is_file()
    )
    return {name: stamp for stamp, name in sorted(matching) if stamp}


def _is_finished(path: Path, stamp: Stamp) -> bool:
    from flowmill_nodes._io.open_writers import is_being_written

    try:
        return not is_being_written(path) and _stamp(path) == stamp
    except OSError:
        return False
