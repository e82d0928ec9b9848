"""The studies. To add one, write its module and add a line to `STUDIES`."""

from importlib import import_module
from typing import TYPE_CHECKING

from emcom.metrics.errors import unknown_name

if TYPE_CHECKING:
    from .study import Study

STUDIES = {
    "capacity": "do smaller agents invent more compositional languages?",
    "capacity-recipes": "does that hold under any reading of what the paper leaves open?",
    "teaching": "which fixed languages can a small listener learn?",
    "generalization": "ref, setref and concept games, on ShapeWorld and on Birds",
    "channel-size": "the same games over four sizes of channel",
    "ideal-language": "a listener that is told the true concept",
    "cross-entropy": "the single-target ref game beside the standard one",
    "ablation": "what each addition of the fast preset is worth on the concept game",
    "acre": "can compositional models imitate a speaker on held-out concepts?",
    "compositionality": "do large inputs, or compositional languages, generalise?",
    "zipf": "do frequent objects get short messages?",
    "ease-of-teaching": "does a new listener at intervals give a language more structure?",
    "iterated-learning": "does a language gain structure over generations?",
    "population": "does a population's size, or its mix of learning speeds, add structure?",
    "interventions": "small capacity, resets, generations and a population, on one game",
}


def find_study(name: str) -> "Study":
    if name not in STUDIES:
        raise unknown_name("study", name, STUDIES)
    study: Study = import_module(f".{name.replace('-', '_')}", __name__).STUDY
    return study
