"""What Word, PowerPoint and Excel share: their packages, runs of formatted text, and drawings."""
