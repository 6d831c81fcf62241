"""Calls, trials and checks on a Ray cluster.

    scheduler: executor -> pool -> ray_link  ==pipe==>  bridge, Ray's driver  ==Ray==>  an actor on each node: worker

Ray's driver takes over signals, writes to standard output and ends its process when the cluster goes. So it lives
in a child process, and only carries bytes between the pool and the workers.
"""
