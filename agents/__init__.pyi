from .learner import Learner as Learner
from .registry import LEARNERS as LEARNERS
from .registry import learner_class as learner_class
from .settings import LearnerSettings as LearnerSettings
