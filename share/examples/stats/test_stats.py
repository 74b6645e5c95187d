import unittest

from stats import mean, median


class Stats(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(mean([1, 2, 6]), 3)

    def test_median_of_an_odd_count(self):
        self.assertEqual(median([9, 1, 4]), 4)

    def test_median_of_an_even_count(self):
        self.assertEqual(median([8, 1, 4, 2]), 3)

    def test_median_leaves_the_list_alone(self):
        numbers = [9, 1, 4]
        median(numbers)
        self.assertEqual(numbers, [9, 1, 4])
