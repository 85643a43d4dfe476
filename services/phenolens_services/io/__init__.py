"""Reading and writing files: photos, labels, and writes that cannot be left half done."""
