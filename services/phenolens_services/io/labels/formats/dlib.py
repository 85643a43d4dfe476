"""dlib's XML, as imglab and ml-morph write it."""

from xml.etree.ElementTree import Element

from phenolens_services.io.labels.entries import Contents, Entry


def read(root: Element) -> Contents:
    """Read the parts of every box that is not marked to be ignored."""
    entries = []
    for image in root.iterfind("images/image"):
        entry = Entry(image.attrib["file"])
        entry.state_size(image.get("width"), image.get("height"))
        for box in image.iterfind("box"):
            for part in box.iterfind("part") if box.get("ignore") != "1" else ():
                entry.add_point(part.attrib["name"], part.attrib["x"], part.attrib["y"])
        entries.append(entry)
    return Contents(entries)
