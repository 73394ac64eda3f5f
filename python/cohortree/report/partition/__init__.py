"""The figures and sections on partitions, and on the number of clusters."""
