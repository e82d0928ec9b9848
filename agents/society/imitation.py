"""A new speaker learns from a fixed sample of the last one's views and messages."""

from dataclasses import replace
from typing import Any

import numpy as np

from emcom.envs import Rounds

from ..learners.batch import Agents, Batch, Figures
from ..learners.estimator import Estimator
from ..learners.step import Step
from ..learners.updating import Update
from ..settings.society import SocietySettings
from ..tensors.devices import mixed_precision

Lesson = dict[str, Any]
"""One batch of the sample, as plain arrays: `rounds`, and the `messages` said in them."""


def record_lessons(teacher: Estimator, settings: SocietySettings, number: int) -> list[Lesson]:
    """Training rounds with what the seated speaker says in them, in even batches."""
    count = settings.imitation_rounds
    assert count is not None
    batches = np.array_split(np.arange(count), -(-count // teacher.settings.batch_size))
    dealt = [teacher.deal(len(batch), number + place) for place, batch in enumerate(batches)]
    sample = settings.imitation_messages == "sampled"
    return [{"rounds": vars(each), "messages": teacher.speak(each, sample)} for each in dealt]


def lesson_batch(pupil: Estimator, lesson: Lesson) -> Batch:
    batch = pupil.prepare_batch(Rounds(**lesson["rounds"]), 0, draws=False)
    return replace(batch, said=pupil.tensor(lesson["messages"], pupil.rules.medium.dtype))


def imitate(step: Step, agents: Agents, batch: Batch, update: Update) -> Figures:
    """One update towards the batch's messages, with each position given the right ones before."""
    assert batch.said is not None
    said = step.medium.as_input(batch.said)
    with mixed_precision(step.rules.device):
        speech = step.speaker_move(agents, batch, lambda _, position: said[:, position])
        assert speech.logits is not None
        loss = step.medium.imitation_errors(speech.logits, batch.said).sum(dim=1).mean()
        own = step.own_loss(agents, batch, speaker=speech)
    update(loss + own, only="speaker")
    return {"imitation_loss": loss.detach()}
