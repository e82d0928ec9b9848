"""The agents of games of several turns, and the learners `team-ppo` and `dial`."""
