from concurrent.futures import ThreadPoolExecutor

import torch

from napari_sambas.models.threads import use_threads


def test_a_threads_own_count_changes_that_of_no_other():
    def in_new_thread(job):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(job).result()

    here, usual = torch.get_num_threads(), in_new_thread(torch.get_num_threads)
    assert in_new_thread(lambda: use_threads(lambda count: count + 1) or torch.get_num_threads()) == usual + 1
    assert (torch.get_num_threads(), in_new_thread(torch.get_num_threads)) == (here, usual)
