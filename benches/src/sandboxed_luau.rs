//! The Luau VM that every row's scripts run in.

use mlua::Lua;
use mlua::chunk::Compiler;

use crate::Result;

/// One that compiles scripts to native code. Unlike Wardian, it puts no limit on their time.
pub fn vm() -> Result<Lua> {
    let vm = Lua::new();
    // Luau takes its fast paths to built-in functions only while the globals cannot be replaced.
    vm.sandbox(true)?;
    vm.enable_jit(true);
    vm.set_compiler(Compiler::new().set_optimization_level(2).set_type_info_level(1));
    Ok(vm)
}
