"""What a learner learns from: its games in progress, their returns, and the critic's features."""
