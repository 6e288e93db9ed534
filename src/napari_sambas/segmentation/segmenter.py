"""A study and a model, ready to answer requests."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import sub
from typing import TypeVar
from weakref import WeakKeyDictionary, ref

from napari_sambas.core.errors import InputError
from napari_sambas.core.lesion import Lesion, Outline
from napari_sambas.core.request import Request
from napari_sambas.core.study import Study
from napari_sambas.models.device import on_best_device
from napari_sambas.models.model import Model
from napari_sambas.segmentation.explain import Explanation, explanation_of
from napari_sambas.segmentation.plane import outline_of
from napari_sambas.segmentation.solid import Stage, after_stroke, belief_in, first_stage
from napari_sambas.segmentation.task import Task

Result = TypeVar("Result")

REMEMBERED_STAGES = 16


class Segmenter:
    """Answers requests on one study with one model, or with the paper's method if there is none.

    A request usually extends the last by one stroke, so the latest results are remembered. That keeps the
    tenth stroke as quick as the first, and changes no result. A segmenter does not keep its study alive.
    """

    def __init__(self, study: Study, model: Model | None) -> None:
        self._study, self.model = ref(study), model
        self._stages: dict[Request, Stage] = {}

    @staticmethod
    def of(study: Study, request: Request) -> Segmenter:
        """The study's segmenter for the request's method. It is made anew when the weights have changed."""
        if not isinstance(study, Study):
            raise InputError(f"The study must be what open_study returns, not a {type(study).__name__}.")
        model = Model.load(request.weights) if request.learned else None
        kept = _segmenters.setdefault(study, {})
        if (key := request.learned and request.weights) not in kept or kept[key].model != model:
            kept[key] = Segmenter(study, model)
        return kept[key]

    def outline(self, request: Request) -> Outline:
        """The contour under axes that share a slice, on that slice."""
        return self._run(outline_of, request)

    def segment(self, request: Request) -> Lesion:
        """The lesion, as a pure function of the study, the model and the request."""

        def lesion(task: Task) -> Lesion:
            stage = self._last_stage(task)
            # Voxels that other lesions own count neither for nor against it, so it is judged with them.
            expected = belief_in(task, stage).expected_dice(stage.mask) if stage.mask else 0.0
            return Lesion(
                task.study, request, reduce(sub, request.taken, stage.mask), expected, stage.snapped
            )

        return self._run(lesion, request)

    def explain(self, request: Request) -> Explanation:
        """What decided the lesion."""
        return self._run(lambda task: explanation_of(task, self._last_stage(task), request.taken), request)

    def _run(self, work: Callable[[Task], Result], request: Request) -> Result:
        study = self._study()
        assert study is not None
        placed = replace(request, taken=()).placed_on(study.grid)
        return on_best_device(lambda device: work(Task(study, placed, self.model, device)))

    def _last_stage(self, task: Task) -> Stage:
        request, known = task.request, self._stages
        if not (
            request.axes or request.start is not None or any(stroke.inside for stroke in request.strokes)
        ):
            raise InputError("A lesion needs an axis or an inside stroke.")
        earlier = (
            replace(request, strokes=request.strokes[:n]) for n in reversed(range(len(request.strokes)))
        )
        done = next((each for each in earlier if each in known), None)
        stage = known[done] if done else first_stage(task)
        for stroke in request.strokes[len(done.strokes) if done else 0 :]:
            stage = after_stroke(task, stage, stroke)
        # The whole dictionary is replaced, so that threads need no lock.
        self._stages = dict([*self._stages.items(), (request, stage)][-REMEMBERED_STAGES:])
        return stage


_segmenters: WeakKeyDictionary[Study, dict[object, Segmenter]] = WeakKeyDictionary()
