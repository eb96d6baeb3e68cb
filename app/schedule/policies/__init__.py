"""What a schedule aims at, and whose settings hold for which memory."""
