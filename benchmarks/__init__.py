"""The accuracy, speed and memory targets. They run on real photos, outside CI."""
