import unittest

from podcast import audio, chapters, pages


class Publishing(unittest.TestCase):
    def test_page_path(self):
        self.assertEqual(pages.page_path(12, "Café Culture, Revisited"), "/episodes/12/cafe-culture-revisited")

    def test_link_is_escaped(self):
        self.assertEqual(pages.link(3, "Less < More"), '<a href="/episodes/3/less-more">Less &lt; More</a>')

    def test_file_name(self):
        self.assertEqual(audio.file_name(7, "Night Trains"), "007_night_trains.mp3")

    def test_repeated_chapters_are_numbered(self):
        self.assertEqual(chapters.anchors(["Break", "News", "Break"]), ["break", "news", "break-2"])

    def test_contents(self):
        self.assertEqual(chapters.contents([(65, "The Post Bag")]), "- 1:05 [The Post Bag](#the-post-bag)")
