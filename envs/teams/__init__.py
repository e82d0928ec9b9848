"""Games of several turns: their seats, how a batch of episodes is played, and its log."""
