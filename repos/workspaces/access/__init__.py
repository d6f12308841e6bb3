"""This package holds the ways in which a workspace reaches git.

worktree  LinkedWorktree     uses `git worktree`, with no sandbox
          SharedClone        is a sandboxed clone that reads the owner's objects
direct    LocalCheckout      uses the owner's checkout, with no sandbox
          SandboxedCheckout  closes parts of the real `.git`, in a sandbox that cannot mount
          PrivateGit         mounts a git folder of the job's own over `.git`
"""
