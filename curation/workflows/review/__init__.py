"""Looking at the suspects and settling them, in a browser or a terminal."""
