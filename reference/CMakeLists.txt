dnamamba_folder(reference)
