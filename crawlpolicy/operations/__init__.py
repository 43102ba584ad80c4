"""The operations that the command line, the API and the pages all call."""
