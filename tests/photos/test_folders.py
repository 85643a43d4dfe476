from phenolens_services.io.photos import list_photos


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_suffixes_match_in_any_case_and_the_rest_are_counted(tmp_path):
    make(tmp_path, "b.JPG", "a.Tiff", "deep/er/c.NEF", "notes.TXT", "more.txt", "x.heic")
    listing = list_photos(tmp_path)
    assert list(listing.photos) == ["a.Tiff", "b.JPG", "deep/er/c.NEF"]
    assert listing.ignored == {".txt": 2, ".heic": 1}


def test_hidden_files_and_our_own_output_are_skipped(tmp_path):
    make(tmp_path, "a.jpg", "._a.jpg", ".DS_Store", "__MACOSX/a.jpg", ".thumbs/a.jpg")
    make(tmp_path, "out/.phenolens/lock", "out/masks/a.jpg.png", "out/photos/b.jpg")
    listing = list_photos(tmp_path)
    assert (list(listing.photos), listing.ignored) == (["a.jpg", "out/photos/b.jpg"], {})


def test_linked_folders_are_followed_once(tmp_path):
    make(tmp_path, "photos/real/a.jpg", "elsewhere/b.jpg")
    for link, target in {"again": "photos/real", "far": "elsewhere", "loop": "photos"}.items():
        (tmp_path / "photos" / link).symlink_to(tmp_path / target)
    assert list(list_photos(tmp_path / "photos").photos) == ["far/b.jpg", "real/a.jpg"]
