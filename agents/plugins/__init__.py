"""What a user's learner, hook or loss builds on, and how its state is kept."""
