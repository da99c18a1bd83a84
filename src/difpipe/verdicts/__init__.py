"""From the statistics to what a team acts on: verdicts, explanations and history."""
