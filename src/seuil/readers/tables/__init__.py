"""Table extraction: from the bytes of a file to named columns and their roles."""
