"""Where a DJI camera was and how it looked, from a video's subtitles or a photograph's tags."""
