"""Score a made-up language from a CSV file. From a shell, this is the same as:

emcom score words.csv --meaning shape,colour --message word --chars
"""

from pathlib import Path

from emcom.metrics import read_episodes, score_episodes

file = Path(__file__).with_name("words.csv")
log = read_episodes(file, meaning="shape,colour", message="word", chars=True)
scores = score_episodes(log, permutations=999, only=["topsim_distinct", "posdis"])
for name, chance in scores["chance"].items():
    print(f"{name} {scores[name]:.2f}, chance {chance['mean']:z.2f}, p {chance['p_value']:.3f}")
