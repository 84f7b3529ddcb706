"""Echocardiograms into columns. Only the functions here import torch, and only when called."""
