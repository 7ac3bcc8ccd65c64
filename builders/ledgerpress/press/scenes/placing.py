"""Finds the figure that a page asks for by name, and keeps the files that the page will need beside it."""

from __future__ import annotations

import base64
import difflib
from collections.abc import Callable
from dataclasses import dataclass, field

import msgspec
from markupsafe import Markup

from ledgerpress.analysis.csv_text import frame_csv
from ledgerpress.analysis.derived import Derived
from ledgerpress.charts import registry, renderer
from ledgerpress.charts.figure import Figure
from ledgerpress.charts.view import Terms, View
from ledgerpress.errors import InputError
from ledgerpress.formatting import counted
from ledgerpress.manuscript import Scene
from ledgerpress.press.scenes.markup import scene_html
from ledgerpress.settings import nearest_choice
from ledgerpress.study import Selection, Study

Remember = Callable[[str, Callable[[], bytes]], bytes]

_OPTIONS = ("arms", "runs", "grade", "channel", "title")


class _Drawn(msgspec.Struct):
    html: str
    title: str
    grades: tuple[str, ...]
    csv: bytes
    fault: str | None


@dataclass
class Scenes:
    """Call it as a manuscript's scene hook. `data` then holds the scenes' CSV files, by their paths.

    With `embed_data`, each CSV goes into the page instead. `remember` may keep a scene between builds.
    `faults` has a sentence for each scene that could not be drawn.
    """

    study: Study
    derived: Derived
    embed_data: bool = False
    most_runs: int | None = None
    remember: Remember | None = None
    data: dict[str, bytes] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)
    terms: Terms = field(default_factory=Terms)

    def __call__(self, name: str, options: dict[str, object]) -> Scene:
        """Raises InputError if there is no such figure, or no evidence for it."""
        if name not in (known := registry.figure_names(self.study)):
            close = difflib.get_close_matches(name, known, n=1)
            fix = f"Change it to `{close[0]}`" if close else f"The scenes are {', '.join(known)}"
            raise InputError(f"there is no scene named `{name}`", fix)
        if scene := self.optional(name, **options):
            return scene
        others = registry.supported(self.study, self.derived)
        fix = f"Add some, or remove it. This evidence supports {', '.join(others) or 'no scene'}"
        raise InputError(
            f"scene `{name}` needs {registry.missing_evidence(name, self.study)}",
            "Select runs that have such evidence" if name in others else fix,
        )

    def optional(self, name: str, /, **options: object) -> Scene | None:
        """None if the evidence cannot support the figure."""
        scene_id = str(options.pop("id", name))
        narrowed = _selection(name, options)

        def draw() -> bytes:
            renderer.warm_up()
            view = self._view(name, narrowed)
            figure = registry.define(view)
            return msgspec.msgpack.encode(figure and self._drawn(figure, scene_id, view))

        stored = self.remember(f"{name} {scene_id} {narrowed}", draw) if self.remember else draw()
        drawn: _Drawn | None = msgspec.msgpack.decode(stored, type=_Drawn | None)
        return self._placed(drawn, scene_id) if drawn else None

    def show(self, figure: Figure, scene_id: str) -> Scene:
        """For a figure that a page makes for itself."""
        return self._placed(self._drawn(figure, scene_id), scene_id)

    def _view(self, name: str, narrowed: Selection | None) -> View:
        try:
            return View(self.study, self.derived, name, True, narrowed, self.most_runs, self.terms)
        except InputError as error:
            # The selection in study.toml has already served the printed figure, so the fault is the story's.
            raise InputError(error.cause.replace(f"[figures.{name}]", f"scene `{name}`"), error.fix) from None

    def _drawn(self, figure: Figure, scene_id: str, view: View | None = None) -> _Drawn:
        name = view.name if view else scene_id
        shown, selected = sum(map(len, figure.runs.values())), view.selected_runs.height if view else 0
        unsaid = 0 < shown < selected and "Showing " not in figure.said
        extent = f"Drawn from {shown:,} of {counted(selected, self.terms.run)}." * unsaid
        chart = registry.chart_of(self.study, name)
        try:
            csv = frame_csv(figure.rows) if figure.rows.width else b""
            inline = f"data:text/csv;base64,{base64.b64encode(csv).decode()}"
            href = (inline if self.embed_data else _path(scene_id)) if csv else ""
            html = scene_html(figure, chart, scene_id, href, extent)
        except Exception as error:
            figure, csv = registry.blame(self.study, name, error), b""
            html = scene_html(figure, chart, scene_id)
        return _Drawn(html, figure.title, tuple(figure.runs), csv, figure.fault)

    def _placed(self, drawn: _Drawn, scene_id: str) -> Scene:
        if drawn.csv and not self.embed_data:
            self.data[_path(scene_id)] = drawn.csv
        self.faults += filter(None, [drawn.fault])
        return Scene(Markup(drawn.html), drawn.title, drawn.grades)


def _path(scene_id: str) -> str:
    return f"assets/{scene_id}.csv"


def _selection(name: str, options: dict[str, object]) -> Selection | None:
    if unknown := sorted(options.keys() - _OPTIONS):
        fix = f"It takes caption, id, {', '.join(_OPTIONS)}"
        raise InputError(f"scene `{name}` has no option `{unknown[0]}`", fix)
    listed = {key: [options[key]] for key in ("arms", "runs") if isinstance(options.get(key), str)}
    try:
        return msgspec.convert(options | listed, Selection) if options else None
    except msgspec.ValidationError as error:
        fix = nearest_choice(error, Selection) or "See docs/site.md"
        raise InputError(f"scene `{name}` has a bad option: {error}", fix) from None
